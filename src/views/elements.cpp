#include "views/elements.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace raggedrnn::detail {
namespace {

using kernels::Bf16Bits;

/// Strided elements go through a dense block of this many, so that one kernel does all rounding.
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

template <class T, class Convert>
void read_converted(ConstStrided from, Index count, float* to, Convert convert) {
  const auto* elements = static_cast<const T*>(from.data);
  if (from.stride == 1) return convert(elements, to, count);
  std::array<T, kBlock> block;
  for (Index done = 0; done < count; done += kBlock) {
    const Index size = std::min(kBlock, count - done);
    copy_strided(elements + done * from.stride, from.stride, block.data(), 1, size);
    convert(block.data(), to + done, size);
  }
}

template <class T, class Convert>
void write_converted(const float* from, Index count, Strided to, Convert convert) {
  auto* elements = static_cast<T*>(to.data);
  if (to.stride == 1) return convert(from, elements, count);
  std::array<T, kBlock> block;
  for (Index done = 0; done < count; done += kBlock) {
    const Index size = std::min(kBlock, count - done);
    convert(from + done, block.data(), size);
    copy_strided(block.data(), 1, elements + done * to.stride, to.stride, size);
  }
}

}  // namespace

void read_floats(const kernels::VectorKernels& kernels, ConstStrided from, Index count,
                 float* to) noexcept {
  if (from.type == DataType::f32) {
    copy_strided(static_cast<const float*>(from.data), from.stride, to, 1, count);
  } else if (from.type == DataType::bf16) {
    read_converted<Bf16Bits>(from, count, to, kernels.widen);
  } else {
    const auto* integers = static_cast<const std::int8_t*>(from.data);
    for (Index i = 0; i < count; ++i) to[i] = integers[i * from.stride];
  }
}

void write_floats(const kernels::VectorKernels& kernels, const float* from, Index count,
                  Strided to) noexcept {
  if (to.type == DataType::f32) {
    copy_strided(from, 1, static_cast<float*>(to.data), to.stride, count);
  } else {
    write_converted<Bf16Bits>(from, count, to, kernels.narrow);
  }
}

void read_codes(const kernels::ProductKernels& kernels, kernels::Grid grid, ConstStrided from,
                Index count, float* to) noexcept {
  read_converted<std::uint8_t>(from, count, to,
                               [&](auto... arguments) { kernels.read_codes(arguments..., grid); });
}

void write_codes(const kernels::ProductKernels& kernels, kernels::Grid grid, const float* from,
                 Index count, Strided to) noexcept {
  write_converted<std::uint8_t>(
      from, count, to, [&](auto... arguments) { kernels.write_codes(arguments..., grid); });
}

void copy_elements(ConstStrided from, Index count, Strided to) noexcept {
  if (to.type == DataType::f32) {
    copy_strided(static_cast<const float*>(from.data), from.stride, static_cast<float*>(to.data),
                 to.stride, count);
  } else {
    copy_strided(static_cast<const Bf16Bits*>(from.data), from.stride,
                 static_cast<Bf16Bits*>(to.data), to.stride, count);
  }
}

void write_zeros(Index count, Strided to) noexcept {
  if (to.type == DataType::f32) {
    fill_zeros(static_cast<float*>(to.data), to.stride, count);
  } else {
    fill_zeros(static_cast<Bf16Bits*>(to.data), to.stride, count);
  }
}

}  // namespace raggedrnn::detail
