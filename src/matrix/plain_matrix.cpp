#include "matrix/plain_matrix.h"

#include <algorithm>
#include <cmath>

#include "platform/isa.h"
#include "views/checks.h"
#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// Copies a checked view of rank 1 or 2.
std::vector<float> copy_finite(std::string_view name, const ConstView& view) {
  const Index columns = view.shape()[view.rank() - 1];
  std::vector<float> values(element_count(view.shape()));
  for (Index row = 0; row * columns < std::ssize(values); ++row) {
    read_floats(baseline_kernels(), last_axis(view).at(row * view.strides()[0]), columns,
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

PlainMatrix read_matrix(std::string_view name, const ConstView& view, Index rows, Index columns) {
  check_shape(name, view, {rows, columns});
  return {std::string(name), rows, columns, copy_finite(name, view), std::vector<float>(columns)};
}

PlainMatrix columns_of(const PlainMatrix& matrix, Index first, Index count) {
  const auto part_of = [&](const std::vector<float>& rows) {
    std::vector<float> part;
    for (Index row = 0; row < std::ssize(rows); row += matrix.columns) {
      part.insert(part.end(), rows.begin() + row + first, rows.begin() + row + first + count);
    }
    return part;
  };
  return {matrix.name,
          matrix.rows,
          count,
          part_of(matrix.values),
          part_of(matrix.bias),
          part_of(matrix.code_scales)};
}

std::vector<float> column_ranges(const PlainMatrix& matrix) {
  std::vector<float> ranges(matrix.columns, kLeastRange);
  for (Index k = 0; k < matrix.rows; ++k) {
    for (Index j = 0; j < matrix.columns; ++j) {
      ranges[j] = std::max(ranges[j], std::abs(matrix.values[k * matrix.columns + j]));
    }
  }
  return ranges;
}

}  // namespace raggedrnn::detail
