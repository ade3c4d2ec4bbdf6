// What the cells have in common when they check their arguments.
#pragma once

#include <string>
#include <string_view>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"
#include "raggedrnn/gru.h"

namespace raggedrnn::detail {

/// W [C, gates * H] and U [H, gates * H].
struct CellMatrices {
  PlainMatrix input;
  PlainMatrix recurrent;
};

/// From views that have passed check_view. The biases are zero.
CellMatrices read_matrices(std::string_view input_name, const ConstView& input,
                           std::string_view recurrent_name, const ConstView& recurrent, int gates);

/// The same from a cell's fields, with its bias. `prefix` goes before the names in messages.
CellMatrices read_matrices(const std::string& prefix, const ConstView& input_weights,
                           const ConstView& recurrent_weights, const std::optional<ConstView>& bias,
                           int gates);

kernels::Activations read_activations(const std::string& prefix, Activation activation);

}  // namespace raggedrnn::detail
