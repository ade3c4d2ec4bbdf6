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

std::vector<float> read_bias(std::string_view name, const std::optional<ConstView>& bias,
                             Index columns) {
  return bias ? read_weights(name, *bias, {columns}) : std::vector<float>(columns);
}

}  // namespace

std::vector<float> read_weights(std::string_view name, const ConstView& view, const Dims& shape) {
  check_view(name, view, {DataType::f32, DataType::bf16});
  check_shape(name, view, shape);
  const Index columns = shape[shape.rank() - 1];
  std::vector<float> values(element_count(shape));
  for (Index row = 0; row * columns < std::ssize(values); ++row) {
    read_floats(kernels::portable_kernels(), last_axis(view).at(row * view.strides()[0]), columns,
                &values[row * columns]);
  }
  const auto bad = std::ranges::find_if(values, [](float value) { return !std::isfinite(value); });
  if (bad != values.end()) {
    const Index at = bad - values.begin();
    fail(name, ": expected finite values, got ", *bad, " at ",
         shape.rank() == 2 ? Dims{at / columns, at % columns} : Dims{at});
  }
  return values;
}

PlainCell read_cell(const std::string& prefix, const GruCell& cell) {
  if (cell.reset != Reset::before && cell.reset != Reset::after) {
    fail(prefix, "reset: expected Reset::before or Reset::after; it has no default");
  }
  if (cell.activation != Activation::tanh && cell.activation != Activation::relu) {
    fail(prefix, "activation: expected tanh or relu, got ", static_cast<int>(cell.activation));
  }
  const std::string input_name = prefix + "input_weights";
  const std::string recurrent_name = prefix + "recurrent_weights";
  const Index inputs = height_of(input_name, cell.input_weights, "C");
  const Index hidden = height_of(recurrent_name, cell.recurrent_weights, "H");
  const Index columns = 3 * hidden;
  // H comes from the recurrent weights, so a fault in their shape is reported first.
  check_shape(recurrent_name, cell.recurrent_weights, {hidden, columns});
  return {
      .input = {inputs, columns, read_weights(input_name, cell.input_weights, {inputs, columns}),
                read_bias(prefix + "bias", cell.bias, columns)},
      .recurrent = {hidden, columns,
                    read_weights(recurrent_name, cell.recurrent_weights, {hidden, columns}),
                    read_bias(prefix + "recurrent_bias", cell.recurrent_bias, columns)},
      .reset = cell.reset,
      .activation = cell.activation,
  };
}

}  // namespace raggedrnn::detail
