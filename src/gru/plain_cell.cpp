#include "gru/plain_cell.h"

#include <algorithm>
#include <cmath>

#include "kernels/registry.h"
#include "views/checks.h"
#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

Index height_of(std::string_view name, const ConstView& matrix, std::string_view symbol) {
  if (matrix.rank() != 2 || matrix.shape()[0] < 1 || matrix.shape()[0] > kMaxWidth) {
    fail(name, ": expected shape [", symbol, ", 3H] with ", symbol, " from 1 to ", kMaxWidth,
         ", got ", matrix.shape());
  }
  return matrix.shape()[0];
}

/// Copies a checked view of rank 1 or 2.
std::vector<float> copy_finite(std::string_view name, const ConstView& view) {
  const Index columns = view.shape()[view.rank() - 1];
  std::vector<float> values(element_count(view.shape()));
  for (Index row = 0; row * columns < std::ssize(values); ++row) {
    read_floats(kernels::portable_kernels(), last_axis(view).at(row * view.strides()[0]), columns,
                &values[row * columns]);
  }
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    const Index at = bad - values.begin();
    fail(name, ": expected finite values, got ", *bad, " at ",
         view.rank() == 2 ? Dims{at / columns, at % columns} : Dims{at});
  }
  return values;
}

}  // namespace

std::vector<float> read_weights(std::string_view name, const ConstView& view, const Dims& shape) {
  check_view(name, view, {DataType::f32, DataType::bf16});
  check_shape(name, view, shape);
  return copy_finite(name, view);
}

PlainCell read_matrices(std::string_view input_name, const ConstView& input,
                        std::string_view recurrent_name, const ConstView& recurrent) {
  const Index inputs = height_of(input_name, input, "C");
  const Index hidden = height_of(recurrent_name, recurrent, "H");
  const Index columns = 3 * hidden;
  // H comes from the recurrent weights, so a fault in their shape is reported first.
  check_shape(recurrent_name, recurrent, {hidden, columns});
  check_shape(input_name, input, {inputs, columns});
  const std::vector<float> zeros(columns);
  return {
      .input = {std::string(input_name), inputs, columns, copy_finite(input_name, input), zeros},
      .recurrent = {std::string(recurrent_name), hidden, columns,
                    copy_finite(recurrent_name, recurrent), zeros}};
}

void check_activation(std::string_view name, Activation activation) {
  if (activation != Activation::tanh && activation != Activation::relu) {
    fail(name, ": expected tanh or relu, got ", static_cast<int>(activation));
  }
}

PlainCell read_cell(const std::string& prefix, const GruCell& cell) {
  if (cell.reset != Reset::before && cell.reset != Reset::after) {
    fail(prefix, "reset: expected Reset::before or Reset::after; it has no default");
  }
  check_activation(prefix + "activation", cell.activation);
  const std::string input_name = prefix + "input_weights";
  const std::string recurrent_name = prefix + "recurrent_weights";
  check_view(input_name, cell.input_weights, {DataType::f32, DataType::bf16});
  check_view(recurrent_name, cell.recurrent_weights, {DataType::f32, DataType::bf16});

  PlainCell plain =
      read_matrices(input_name, cell.input_weights, recurrent_name, cell.recurrent_weights);
  const Dims bias_shape{plain.input.columns};
  if (cell.bias) plain.input.bias = read_weights(prefix + "bias", *cell.bias, bias_shape);
  if (cell.recurrent_bias) {
    plain.recurrent.bias =
        read_weights(prefix + "recurrent_bias", *cell.recurrent_bias, bias_shape);
  }
  plain.reset = cell.reset;
  plain.activation = cell.activation;
  return plain;
}

}  // namespace raggedrnn::detail
