// What the cells have in common when they check their arguments.
#pragma once

#include <string>
#include <string_view>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"
#include "raggedrnn/cells.h"

namespace raggedrnn::detail {

/// W [C, gates * H] and U [H, gates * H]. With a projection, U has another height.
struct CellMatrices {
  PlainMatrix input;
  PlainMatrix recurrent;
};

/// From views that have passed check_view. The biases are zero. H is `units`, or else U's height.
CellMatrices read_matrices(std::string_view input_name, const ConstView& input,
                           std::string_view recurrent_name, const ConstView& recurrent, int gates,
                           std::optional<Index> units = {});

/// The same from a cell's fields, with its bias. `prefix` goes before the names in messages.
CellMatrices read_matrices(const std::string& prefix, const ConstView& input_weights,
                           const ConstView& recurrent_weights, const std::optional<ConstView>& bias,
                           int gates, std::optional<Index> units = {});

kernels::Activations read_activations(const std::string& prefix, Activation activation,
                                      GateActivation gates = {});

/// Refuses any other value.
float positive(std::string_view name, float value);

}  // namespace raggedrnn::detail
