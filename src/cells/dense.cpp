#include "cells/dense.h"

#include <algorithm>
#include <utility>

#include "cells/checks.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const Dense& dense) {
  const std::string name = prefix + "weights";
  check_view(name, dense.weights, {DataType::f32, DataType::bf16});
  const Dims& shape = dense.weights.shape();
  if (shape.rank() != 2 || std::min(shape[0], shape[1]) < 1 ||
      std::max(shape[0], shape[1]) > kMaxWidth) {
    fail(name, ": expected shape [C, O] with each from 1 to ", kMaxWidth, ", got ", shape);
  }
  PlainCell cell = dense_cell(read_matrix(name, dense.weights, shape[0], shape[1]));
  if (dense.bias) cell.input.bias = read_weights(prefix + "bias", *dense.bias, {shape[1]});
  if (dense.activation == Activation::sigmoid) {
    cell.finish_input = &kernels::CellKernels::dense_sigmoid;
  } else {
    cell.activations = read_activations(prefix, dense.activation);
  }
  return cell;
}

PlainCell dense_cell(PlainMatrix weights) {
  const Index width = weights.columns;
  return {.units = width,
          .outputs = width,
          .input = std::move(weights),
          .sweeps = {},
          .activations = {.function = kernels::Function::linear},
          .finish_input = &kernels::CellKernels::dense};
}

}  // namespace raggedrnn::detail
