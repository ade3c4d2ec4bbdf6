// Reads and writes evenly spaced elements of any type.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/table.h"
#include "raggedrnn/view.h"

namespace raggedrnn::detail {

constexpr Index size_of(DataType type) noexcept {
  if (type == DataType::f32) return 4;
  return type == DataType::bf16 ? 2 : 1;
}

/// Element i is at data + i * stride, counted in elements.
template <class Void>
struct BasicStrided {
  Void* data;
  DataType type;
  Index stride = 1;

  /// The same spacing, starting `offset` elements further into memory.
  BasicStrided at(Index offset) const noexcept {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return {static_cast<Byte*>(data) + offset * size_of(type), type, stride};
  }

  /// Whether kernels can use it as it is.
  bool is_dense_f32() const noexcept { return type == DataType::f32 && stride == 1; }
};

using Strided = BasicStrided<void>;
using ConstStrided = BasicStrided<const void>;

/// A view's last axis, from its first element.
template <class Void>
BasicStrided<Void> last_axis(const BasicView<Void>& view) noexcept {
  const int axis = view.rank() - 1;
  return {view.data(), view.type(), view.shape()[axis] > 1 ? view.strides()[axis] : 1};
}

/// Convert between f32 or bf16 elements and dense floats. s8 can be read too, as integers.
void read_floats(const kernels::VectorKernels& kernels, ConstStrided from, Index count,
                 float* to) noexcept;
void write_floats(const kernels::VectorKernels& kernels, const float* from, Index count,
                  Strided to) noexcept;

/// Convert between u8 codes and dense floats.
void read_codes(const kernels::ProductKernels& kernels, kernels::Grid grid, ConstStrided from,
                Index count, float* to) noexcept;
void write_codes(const kernels::ProductKernels& kernels, kernels::Grid grid, const float* from,
                 Index count, Strided to) noexcept;

/// Both are f32, or both bf16.
void copy_elements(ConstStrided from, Index count, Strided to) noexcept;

void write_zeros(Index count, Strided to) noexcept;

}  // namespace raggedrnn::detail
