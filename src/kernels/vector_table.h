// The kernels of one ISA that are no part of a matrix product. Like table.h, it holds plain data.
#pragma once

#include <cstdint>

namespace raggedrnn::kernels {

using Index = std::int64_t;
using Bf16Bits = std::uint16_t;

struct VectorKernels {
  void (*widen)(const Bf16Bits* from, float* to, Index count) noexcept;
  /// To nearest, ties to even, subnormals included.
  void (*narrow)(const float* from, Bf16Bits* to, Index count) noexcept;

  /// scores[j] += max over i < tags of previous[i] + transitions[i * stride + j], for j < stride,
  /// which is a multiple of the lanes.
  void (*viterbi_step)(const float* previous, const float* transitions, int tags, int stride,
                       float* scores) noexcept;
};

}  // namespace raggedrnn::kernels
