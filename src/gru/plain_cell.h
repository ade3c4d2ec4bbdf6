// A cell's weights, validated and copied out of the caller's views.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gru/packed_matrix.h"
#include "raggedrnn/gru.h"

namespace raggedrnn::detail {

struct PlainCell {
  PlainMatrix input;      ///< [C, 3H]
  PlainMatrix recurrent;  ///< [H, 3H]
  Reset reset = Reset::after;
  Activation activation = Activation::tanh;
};

/// Copies a view of the given shape, of rank 1 or 2, and refuses values that are not finite.
std::vector<float> read_weights(std::string_view name, const ConstView& view, const Dims& shape);

/// A cell without biases, from views that have passed check_view.
PlainCell read_matrices(std::string_view input_name, const ConstView& input,
                        std::string_view recurrent_name, const ConstView& recurrent);

void check_activation(std::string_view name, Activation activation);

/// `prefix` goes before the names in error messages.
PlainCell read_cell(const std::string& prefix, const GruCell& cell);

}  // namespace raggedrnn::detail
