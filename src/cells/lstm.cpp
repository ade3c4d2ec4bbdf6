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

/// Recurrent weights that agree with the input weights show H and P, and so put the blame for a
/// missing or transposed projection where it belongs.
void check_projection_fits(const std::string& prefix, const LstmCell& cell) {
  const Dims &w = cell.input_weights.shape(), &u = cell.recurrent_weights.shape();
  if (w.rank() != 2 || u.rank() != 2 || w[1] != u[1] || u[1] % kLstmGates != 0) return;
  const Dims wanted{u[1] / kLstmGates, u[0]};
  if (cell.projection) {
    if (cell.projection->rank() == 2) check_shape(prefix + "projection", *cell.projection, wanted);
  } else if (wanted[0] != wanted[1]) {
    fail(prefix, "recurrent_weights: expected shape ", Dims{wanted[0], u[1]}, ", got ", u,
         ", which needs a projection of shape ", wanted);
  }
}

}  // namespace

PlainCell read_cell(const std::string& prefix, const LstmCell& cell) {
  using kernels::CellKernels;
  kernels::Activations activations =
      read_activations(prefix, cell.activation, cell.gate_activation);
  if (cell.clip) activations.clip = positive(prefix + "clip", *cell.clip);

  check_projection_fits(prefix, cell);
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
  // c adds up the errors of the weights, which are the same at every step, while those of the
  // operands average out. Coarser weights were enough to change a voice detector's decisions.
  plain.needs_full_codes = true;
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
