#include "cells/checks.h"

#include <cmath>

#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

Index height_of(std::string_view name, const ConstView& matrix, char symbol, int gates) {
  if (matrix.rank() != 2 || matrix.shape()[0] < 1 || matrix.shape()[0] > kMaxWidth) {
    fail(name, ": expected shape [", symbol, ", ", gates > 1 ? std::to_string(gates) : "",
         "H] with ", symbol, " from 1 to ", kMaxWidth, ", got ", matrix.shape());
  }
  return matrix.shape()[0];
}

}  // namespace

CellMatrices read_matrices(std::string_view input_name, const ConstView& input,
                           std::string_view recurrent_name, const ConstView& recurrent, int gates,
                           std::optional<Index> units) {
  const Index inputs = height_of(input_name, input, 'C', gates);
  const Index outputs = height_of(recurrent_name, recurrent, units ? 'P' : 'H', gates);
  const Index columns = gates * units.value_or(outputs);
  // H comes from the recurrent weights, so a fault in their shape is reported first.
  check_shape(recurrent_name, recurrent, {outputs, columns});
  return {read_matrix(input_name, input, inputs, columns),
          read_matrix(recurrent_name, recurrent, outputs, columns)};
}

CellMatrices read_matrices(const std::string& prefix, const ConstView& input_weights,
                           const ConstView& recurrent_weights, const std::optional<ConstView>& bias,
                           int gates, std::optional<Index> units) {
  const std::string input_name = prefix + "input_weights";
  const std::string recurrent_name = prefix + "recurrent_weights";
  check_view(input_name, input_weights, {DataType::f32, DataType::bf16});
  check_view(recurrent_name, recurrent_weights, {DataType::f32, DataType::bf16});
  CellMatrices matrices =
      read_matrices(input_name, input_weights, recurrent_name, recurrent_weights, gates, units);
  if (bias) matrices.input.bias = read_weights(prefix + "bias", *bias, {matrices.input.columns});
  return matrices;
}

kernels::Activations read_activations(const std::string& prefix, Activation activation,
                                      GateActivation gates) {
  kernels::Activations result;
  if (activation == Activation::relu) {
    result.function = kernels::Function::relu;
  } else if (activation == Activation::linear) {
    result.function = kernels::Function::linear;
  } else if (activation != Activation::tanh) {
    fail(prefix, "activation: expected tanh, relu or linear, got ", static_cast<int>(activation));
  }
  if (const auto* hard = std::get_if<HardSigmoid>(&gates)) {
    result.hard_slope = positive(prefix + "gate_activation's slope", hard->slope);
  }
  return result;
}

float positive(std::string_view name, float value) {
  if (!std::isnormal(value) || value < 0) {
    fail(name, ": expected a finite, positive number, got ", value);
  }
  return value;
}

}  // namespace raggedrnn::detail
