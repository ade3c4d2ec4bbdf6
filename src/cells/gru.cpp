#include "cells/gru.h"

#include <utility>

#include "views/errors.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const GruCell& cell) {
  if (cell.reset != Reset::before && cell.reset != Reset::after) {
    fail(prefix, "reset: expected Reset::before or Reset::after; it has no default");
  }
  const kernels::Activations activations =
      read_activations(prefix, cell.activation, cell.gate_activation);
  CellMatrices matrices =
      read_matrices(prefix, cell.input_weights, cell.recurrent_weights, cell.bias, kGruGates);
  if (cell.recurrent_bias) {
    matrices.recurrent.bias =
        read_weights(prefix + "recurrent_bias", *cell.recurrent_bias, {matrices.input.columns});
  }
  return gru_cell(std::move(matrices), cell.reset, activations);
}

PlainCell gru_cell(CellMatrices matrices, Reset reset, kernels::Activations activations) {
  using kernels::CellKernels;
  const Index units = matrices.recurrent.rows;
  PlainCell cell{.units = units,
                 .outputs = units,
                 .input = std::move(matrices.input),
                 .sweeps = {},
                 .activations = activations};
  if (reset == Reset::after) {
    cell.sweeps.push_back({.weights = std::move(matrices.recurrent),
                           .finish = &CellKernels::gru_reset_after,
                           .range = Range::at_least_one});
    return cell;
  }
  cell.sweeps.push_back({.weights = columns_of(matrices.recurrent, 0, 2 * units),
                         .finish = &CellKernels::gru_gates,
                         .target = Part::work,
                         .range = Range::at_least_one});
  cell.sweeps.push_back({.weights = columns_of(matrices.recurrent, 2 * units, units),
                         .finish = &CellKernels::gru_candidate,
                         .source = Part::work,
                         .range = Range::as_before});  // |r * h| is at most |h|.
  return cell;
}

}  // namespace raggedrnn::detail
