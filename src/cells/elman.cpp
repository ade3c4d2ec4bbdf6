#include "cells/elman.h"

#include <utility>

#include "cells/checks.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const ElmanCell& cell) {
  auto [input, recurrent] =
      read_matrices(prefix, cell.input_weights, cell.recurrent_weights, cell.bias, 1);
  const Index units = recurrent.rows;
  return {.units = units,
          .outputs = units,
          .input = std::move(input),
          .sweeps = {{.weights = std::move(recurrent), .finish = &kernels::CellKernels::elman}},
          .activations = read_activations(prefix, cell.activation)};
}

}  // namespace raggedrnn::detail
