#include "views/checks.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <numeric>

#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// Far above any real array, and low enough that sums of a few such sizes in bytes cannot overflow.
/// With 32-bit addresses, it is as many floats as an array can have.
constexpr Index kMostElements = std::min<Index>(Index{1} << 56, PTRDIFF_MAX / sizeof(float));

bool is_empty(const ConstView& view) {
  return std::ranges::find(view.shape(), 0) != view.shape().end();
}

/// The addresses [begin, end) from a view's lowest byte to its highest.
struct Extent {
  Index begin;
  Index end;
};

Extent extent_of(const ConstView& view) {
  const Index size = size_of(view.type());
  const auto address = static_cast<Index>(reinterpret_cast<std::uintptr_t>(view.data()));
  Extent extent{address, address + size};
  for (int axis = 0; axis < view.rank(); ++axis) {
    const Index reach = (view.shape()[axis] - 1) * view.strides()[axis] * size;
    (reach < 0 ? extent.begin : extent.end) += reach;
  }
  return extent;
}

/// The distance in bytes between neighbours on an axis, or 0 if it has no neighbours.
Index step_bytes(const ConstView& view, int axis) {
  return view.shape()[axis] > 1 ? std::abs(view.strides()[axis]) * size_of(view.type()) : 0;
}

/// Whether the views stay apart within each period, taking steps of `threshold` bytes and more as
/// the outer axes whose common divisor is that period.
bool interleaved(const ConstView& a, const ConstView& b, Index threshold) {
  Index period = 0;
  const auto inner_bytes = [&](const ConstView& view) {
    Index bytes = size_of(view.type());
    for (int axis = 0; axis < view.rank(); ++axis) {
      const Index step = step_bytes(view, axis);
      if (step >= threshold) {
        period = std::gcd(period, step);
      } else {
        bytes += step * (view.shape()[axis] - 1);
      }
    }
    return bytes;
  };
  const Index a_bytes = inner_bytes(a);
  const Index b_bytes = inner_bytes(b);
  if (period == 0) return false;
  const Index gap = ((extent_of(b).begin - extent_of(a).begin) % period + period) % period;
  return a_bytes <= gap && gap + b_bytes <= period;
}

bool disjoint(const ConstView& a, const ConstView& b) {
  if (is_empty(a) || is_empty(b)) return true;
  const Extent in_a = extent_of(a);
  const Extent in_b = extent_of(b);
  if (in_a.end <= in_b.begin || in_b.end <= in_a.begin) return true;
  for (const ConstView* view : {&a, &b}) {
    for (int axis = 0; axis < view->rank(); ++axis) {
      const Index step = step_bytes(*view, axis);
      if (step > 0 && interleaved(a, b, step)) return true;
    }
  }
  return false;
}

/// Each axis must step over all that the axes with smaller steps cover.
bool overlaps_itself(const ConstView& view) {
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 1) continue;
    const Index step = step_bytes(view, axis);
    Index covered = 0;
    for (int inner = 0; inner < view.rank(); ++inner) {
      const Index inner_step = step_bytes(view, inner);
      if (inner != axis && inner_step <= step) covered += inner_step * (view.shape()[inner] - 1);
    }
    if (step <= covered) return true;
  }
  return false;
}

[[noreturn]] void fail_type(std::string_view name, DataType type,
                            std::initializer_list<DataType> types) {
  Message choices;
  for (const DataType& choice : types) {
    if (&choice != types.begin()) choices.add(" or ");
    choices.add(choice);
  }
  fail<TypeError>(name, ": expected elements of ", choices.text(), ", got ", type);
}

}  // namespace

void check_view(std::string_view name, const ConstView& view,
                std::initializer_list<DataType> types) {
  if (std::ranges::find(types, view.type()) == types.end()) fail_type(name, view.type(), types);
  const Dims& shape = view.shape();
  if (view.strides().rank() != shape.rank()) {
    fail(name, ": expected a stride for each axis of ", shape, ", got ", view.strides());
  }
  Index count = 1;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] < 0) fail(name, ": expected no negative size, got shape ", shape);
    const Index size = std::max<Index>(shape[axis], 1);
    Index reach = 0;
    if (__builtin_mul_overflow(count, size, &count) || count > kMostElements ||
        __builtin_mul_overflow(size - 1, view.strides()[axis], &reach) || reach > kMostElements ||
        reach < -kMostElements) {
      fail(name, ": shape ", shape, " with strides ", view.strides(), " is too large to address");
    }
  }
  if (is_empty(view)) return;
  if (view.data() == nullptr) fail(name, ": expected data for shape ", shape, ", got null");
  const auto misalignment = static_cast<std::uintptr_t>(size_of(view.type()) - 1);
  if ((reinterpret_cast<std::uintptr_t>(view.data()) & misalignment) != 0) {
    fail(name, ": expected an address aligned for ", view.type(), ", got ", view.data());
  }
}

void check_output(std::string_view name, const ConstView& view,
                  std::initializer_list<DataType> types) {
  check_view(name, view, types);
  if (!is_empty(view) && overlaps_itself(view)) {
    fail(name, ": its elements overlap each other, with shape ", view.shape(), " and strides ",
         view.strides());
  }
}

void check_shape(std::string_view name, const ConstView& view, const Dims& expected) {
  if (view.shape() != expected) fail(name, ": expected shape ", expected, ", got ", view.shape());
}

void check_rows(const ConstView& x, Index width) {
  check_view("x", x, {DataType::f32, DataType::bf16});
  if (x.rank() < 2 || x.rank() > 3 || x.shape()[x.rank() - 1] != width) {
    fail("x: expected shape [rows, ", width, "] or [N, S, ", width, "], got ", x.shape());
  }
}

void check_disjoint(std::string_view output_name, const ConstView& output,
                    std::string_view other_name, const ConstView& other) {
  if (!disjoint(output, other)) fail(output_name, ": overlaps ", other_name, " in memory");
}

void check_in_place_or_disjoint(std::string_view output_name, const ConstView& output,
                                std::string_view other_name, const ConstView& other) {
  if (!same_elements(output, other) && !disjoint(output, other)) {
    fail(output_name, ": overlaps ", other_name, " in memory without being the very same view");
  }
}

bool same_elements(const ConstView& a, const ConstView& b) noexcept {
  if (a.data() != b.data() || a.type() != b.type() || a.shape() != b.shape()) return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape()[axis] > 1 && a.strides()[axis] != b.strides()[axis]) return false;
  }
  return true;
}

Index element_count(const Dims& shape) noexcept {
  return std::accumulate(shape.begin(), shape.end(), Index{1}, std::multiplies());
}

}  // namespace raggedrnn::detail
