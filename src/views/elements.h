// Runs of elements of any type and stride.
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
struct BasicRun {
  Void* data;
  DataType type;
  Index stride = 1;

  /// The same run, starting `offset` elements further into memory.
  BasicRun at(Index offset) const noexcept {
    using Byte = std::conditional_t<std::is_const_v<Void>, const std::byte, std::byte>;
    return {static_cast<Byte*>(data) + offset * size_of(type), type, stride};
  }

  /// Whether kernels can use it as it is.
  bool is_dense_f32() const noexcept { return type == DataType::f32 && stride == 1; }
};

using Run = BasicRun<void>;
using ConstRun = BasicRun<const void>;

/// The run along a view's last axis, from its first element.
template <class Void>
BasicRun<Void> last_axis(const BasicView<Void>& view) noexcept {
  const int axis = view.rank() - 1;
  return {view.data(), view.type(), view.shape()[axis] > 1 ? view.strides()[axis] : 1};
}

/// Convert between a run of f32 or bf16 and dense floats. s8 can be read too, as integers.
void read_floats(const kernels::VectorKernels& kernels, ConstRun from, Index count,
                 float* to) noexcept;
void write_floats(const kernels::VectorKernels& kernels, const float* from, Index count,
                  Run to) noexcept;

/// Convert between a run of u8 codes and dense floats.
void read_codes(const kernels::GruKernels& kernels, kernels::Grid grid, ConstRun from, Index count,
                float* to) noexcept;
void write_codes(const kernels::GruKernels& kernels, kernels::Grid grid, const float* from,
                 Index count, Run to) noexcept;

/// Between runs that are both f32 or both bf16.
void copy_elements(ConstRun from, Index count, Run to) noexcept;

void write_zeros(Index count, Run to) noexcept;

}  // namespace raggedrnn::detail
