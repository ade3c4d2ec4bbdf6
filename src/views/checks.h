// Validation of the views that cross the public boundary. Each check throws or returns.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// The view has one of these types, and describes memory that could exist: sizes that are not
/// negative and do not overflow, and an aligned pointer unless it is empty. The other checks
/// assume that this one has passed.
void check_view(std::string_view name, const ConstView& view,
                std::initializer_list<DataType> types);

/// check_view, and no two elements share an address.
void check_output(std::string_view name, const ConstView& view,
                  std::initializer_list<DataType> types);

void check_shape(std::string_view name, const ConstView& view, const Dims& expected);

/// check_view for a model's input: f32 or bf16, and [rows, width] or [N, S, width].
void check_rows(const ConstView& x, Index width);

/// The views share no byte. Side-by-side columns of one array pass; more intricate interleavings
/// may be refused although they are disjoint.
void check_disjoint(std::string_view output_name, const ConstView& output,
                    std::string_view other_name, const ConstView& other);

/// check_disjoint, unless the output is the very same view.
void check_in_place_or_disjoint(std::string_view output_name, const ConstView& output,
                                std::string_view other_name, const ConstView& other);

/// A quick proof, for calls that take only nanoseconds, that x passes check_view and y check_output
/// and check_disjoint: both are small, dense f32 arrays that lie apart, and whose shapes differ
/// only in these widths. With `in_place` they may be one. False proves nothing.
inline bool are_plain_rows(const ConstView& x, Index x_width, const View& y, Index y_width,
                           bool in_place) noexcept {
  constexpr Index kMostLength = 1 << 16;
  const int last = x.rank() - 1;
  if (last < 1 || last > 2 || y.rank() != x.rank() || x.strides().rank() != x.rank() ||
      y.strides().rank() != x.rank() || x.type() != DataType::f32 || y.type() != DataType::f32 ||
      x.shape()[last] != x_width || y.shape()[last] != y_width || x.strides()[last] != 1 ||
      y.strides()[last] != 1) {
    return false;
  }
  Index rows = 1;
  for (int axis = last - 1; axis >= 0; --axis) {
    const Index length = x.shape()[axis];
    if (length < 0 || length > kMostLength || y.shape()[axis] != length ||
        x.strides()[axis] != rows * x_width || y.strides()[axis] != rows * y_width) {
      return false;
    }
    rows *= length;
  }
  const auto from = reinterpret_cast<std::uintptr_t>(x.data());
  const auto to = reinterpret_cast<std::uintptr_t>(y.data());
  return from != 0 && to != 0 && (from | to) % sizeof(float) == 0 &&
         (from + rows * x_width * sizeof(float) <= to ||
          to + rows * y_width * sizeof(float) <= from ||
          (from == to && x_width == y_width && in_place));
}

/// Whether every element has the same address and type in both.
bool same_elements(const ConstView& a, const ConstView& b) noexcept;

Index element_count(const Dims& shape) noexcept;

}  // namespace raggedrnn::detail
