#include "cells/lstm.h"

#include <utility>

#include "cells/checks.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

constexpr int kLstmGates = 4;

/// H, which with a projection the recurrent weights no longer show by their height.
Index units_of_projection(const std::string& name, const ConstView& projection) {
  check_view(name, projection, {DataType::f32, DataType::bf16});
  if (projection.rank() != 2 || projection.shape()[0] < 1 || projection.shape()[0] > kMaxWidth) {
    fail(name, ": expected shape [H, P] with H from 1 to ", kMaxWidth, ", got ",
         projection.shape());
  }
  return projection.shape()[0];
}

}  // namespace

PlainCell read_cell(const std::string& prefix, const LstmCell& cell) {
  using kernels::CellKernels;
  kernels::Activations activations =
      read_activations(prefix, cell.activation, cell.gate_activation);
  if (cell.clip) activations.clip = positive(prefix + "clip", *cell.clip);

  std::optional<Index> given_units;
  if (cell.projection) given_units = units_of_projection(prefix + "projection", *cell.projection);
  auto [input, recurrent] = read_matrices(prefix, cell.input_weights, cell.recurrent_weights,
                                          cell.bias, kLstmGates, given_units);
  const Index units = input.columns / kLstmGates;
  PlainCell plain{.units = units,
                  .outputs = recurrent.rows,
                  .memory = units,
                  .input = std::move(input),
                  .sweeps = {},
                  .activations = activations};
  if (cell.peepholes) {
    plain.unit_weights = read_weights(prefix + "peepholes", *cell.peepholes, {3 * units});
  }
  plain.sweeps.push_back({.weights = std::move(recurrent),
                          .finish = &CellKernels::lstm_gates,
                          .target = cell.projection ? Part::work : Part::output});
  if (cell.projection) {
    plain.sweeps.push_back(
        {.weights = read_matrix(prefix + "projection", *cell.projection, units, plain.outputs),
         .finish = &CellKernels::lstm_projection,
         .source = Part::work});
  }
  return plain;
}

}  // namespace raggedrnn::detail
