#include "views/elements.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace raggedrnn::detail {
namespace {

using kernels::Bf16Bits;

/// Strided bf16 goes through a dense block of this many, so that one kernel does all rounding.
constexpr Index kBlock = 256;

template <class T>
void copy_strided(const T* from, Index from_stride, T* to, Index to_stride, Index count) {
  if (from_stride == 1 && to_stride == 1) {
    std::memcpy(to, from, count * sizeof(T));
  } else {
    for (Index i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

template <class T>
void fill_zeros(T* to, Index stride, Index count) {
  if (stride == 1) {
    std::fill_n(to, count, T{});
  } else {
    for (Index i = 0; i < count; ++i) to[i * stride] = T{};
  }
}

}  // namespace

void read_floats(const kernels::VectorKernels& kernels, ConstRun from, Index count,
                 float* to) noexcept {
  if (from.type == DataType::f32) {
    return copy_strided(static_cast<const float*>(from.data), from.stride, to, 1, count);
  }
  const auto* bits = static_cast<const Bf16Bits*>(from.data);
  if (from.stride == 1) return kernels.widen(bits, to, count);
  std::array<Bf16Bits, kBlock> block;
  for (Index done = 0; done < count; done += kBlock) {
    const Index size = std::min(kBlock, count - done);
    copy_strided(bits + done * from.stride, from.stride, block.data(), 1, size);
    kernels.widen(block.data(), to + done, size);
  }
}

void write_floats(const kernels::VectorKernels& kernels, const float* from, Index count,
                  Run to) noexcept {
  if (to.type == DataType::f32) {
    return copy_strided(from, 1, static_cast<float*>(to.data), to.stride, count);
  }
  auto* bits = static_cast<Bf16Bits*>(to.data);
  if (to.stride == 1) return kernels.narrow(from, bits, count);
  std::array<Bf16Bits, kBlock> block;
  for (Index done = 0; done < count; done += kBlock) {
    const Index size = std::min(kBlock, count - done);
    kernels.narrow(from + done, block.data(), size);
    copy_strided(block.data(), 1, bits + done * to.stride, to.stride, size);
  }
}

void write_zeros(Index count, Run to) noexcept {
  if (to.type == DataType::f32) {
    fill_zeros(static_cast<float*>(to.data), to.stride, count);
  } else {
    fill_zeros(static_cast<Bf16Bits*>(to.data), to.stride, count);
  }
}

}  // namespace raggedrnn::detail
