// Weights that have been checked, and copied out of the caller's views.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// With codes no range is smaller, so that rows and columns of zeros or subnormals have finite
/// scales.
inline constexpr float kLeastRange = 1e-12F;

/// A dense f32 matrix, with a bias for each column.
struct PlainMatrix {
  std::string name;  ///< For error messages.
  Index rows = 0;
  Index columns = 0;
  std::vector<float> values;
  std::vector<float> bias;
  /// If not empty, the values are already int8 codes, each standing for code / code_scales[column].
  std::vector<float> code_scales{};
};

/// Copies f32 or bf16 values of this shape, of rank 1 or 2. Refuses any that are not finite.
std::vector<float> read_weights(std::string_view name, const ConstView& view, const Dims& shape);

/// Likewise for a view that has passed check_view, whatever its type. The bias is zero.
PlainMatrix read_matrix(std::string_view name, const ConstView& view, Index rows, Index columns);

/// `count` columns of a matrix, from `first` on.
PlainMatrix columns_of(const PlainMatrix& matrix, Index first, Index count);

/// The largest magnitude in each column, and at least kLeastRange.
std::vector<float> column_ranges(const PlainMatrix& matrix);

}  // namespace raggedrnn::detail
