// Weights in the layout that the kernels read.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/table.h"
#include "raggedrnn/view.h"
#include "runtime/memory.h"

namespace raggedrnn::detail {

/// In int8 no range is smaller, so that rows and columns of zeros or subnormals have finite scales.
inline constexpr float kLeastRange = 1e-12F;

/// A dense f32 copy of a matrix, with a bias for each column.
struct PlainMatrix {
  std::string name;  ///< For error messages.
  Index rows = 0;
  Index columns = 0;
  std::vector<float> values;
  std::vector<float> bias;
  /// If not empty, the values are already int8 codes, each standing for code / code_scales[column].
  std::vector<float> code_scales{};
};

/// The largest magnitude in each column, and at least kLeastRange.
std::vector<float> column_ranges(const PlainMatrix& matrix);

/// The columns of a plain matrix that fill one strip: at most a vector's worth.
struct StripSource {
  Index first_column;
  Index columns;
};

/// Cuts `count` columns into strips, of which the last may be partly padding.
std::vector<StripSource> strips_of(Index first_column, Index count, int lanes);

class PackedMatrix {
 public:
  PackedMatrix() = default;
  /// A matrix of codes needs the grid of the operands that it will multiply.
  PackedMatrix(const PlainMatrix& matrix, std::span<const StripSource> strips,
               const kernels::GruKernels& kernels, kernels::Grid grid = {});

  const kernels::Weights* weights() const noexcept { return &weights_; }
  Index bytes() const noexcept { return weights_.strip_count * weights_.strip_bytes; }

  /// The whole of a product with this many rows.
  kernels::Area area(int rows) const noexcept { return {0, rows, 0, weights_.strip_count}; }

 private:
  Buffer memory_;
  kernels::Weights weights_{};
};

/// Room for `rows` operands of `width` values.
kernels::Operands take_operands(Arena& arena, Index rows, Index width,
                                const kernels::GruKernels& kernels, float least_range = kLeastRange,
                                kernels::Grid grid = {}) noexcept;

}  // namespace raggedrnn::detail
