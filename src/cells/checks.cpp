#include "cells/checks.h"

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
                           std::string_view recurrent_name, const ConstView& recurrent, int gates) {
  const Index inputs = height_of(input_name, input, 'C', gates);
  const Index units = height_of(recurrent_name, recurrent, 'H', gates);
  // H comes from the recurrent weights, so a fault in their shape is reported first.
  check_shape(recurrent_name, recurrent, {units, gates * units});
  return {read_matrix(input_name, input, inputs, gates * units),
          read_matrix(recurrent_name, recurrent, units, gates * units)};
}

CellMatrices read_matrices(const std::string& prefix, const ConstView& input_weights,
                           const ConstView& recurrent_weights, const std::optional<ConstView>& bias,
                           int gates) {
  const std::string input_name = prefix + "input_weights";
  const std::string recurrent_name = prefix + "recurrent_weights";
  check_view(input_name, input_weights, {DataType::f32, DataType::bf16});
  check_view(recurrent_name, recurrent_weights, {DataType::f32, DataType::bf16});
  CellMatrices matrices =
      read_matrices(input_name, input_weights, recurrent_name, recurrent_weights, gates);
  if (bias) matrices.input.bias = read_weights(prefix + "bias", *bias, {matrices.input.columns});
  return matrices;
}

kernels::Activations read_activations(const std::string& prefix, Activation activation) {
  if (activation != Activation::tanh && activation != Activation::relu) {
    fail(prefix, "activation: expected tanh or relu, got ", static_cast<int>(activation));
  }
  return {.relu = activation == Activation::relu};
}

}  // namespace raggedrnn::detail
