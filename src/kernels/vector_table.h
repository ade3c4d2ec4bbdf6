// The kernels of one ISA that are no part of a matrix product. Like table.h, it holds plain data.
#pragma once

#include <cstdint>

namespace raggedrnn::kernels {

using Index = std::int64_t;
using Bf16Bits = std::uint16_t;

/// Rows of `width` > 0 adjacent elements. Strides are from row to row, in elements.
struct NormRows {
  const void* x;
  Index x_stride;
  void* y;  ///< Of the type of x, and either x itself or apart from it.
  Index y_stride;
  Index rows;
  Index width;
  double epsilon;
  const float* scale;  ///< This and the pointers below may be null.
  const float* bias;
  float* mean;
  Index mean_stride;
  float* variance;
  Index variance_stride;
  bool uncached = false;  ///< Writes y around the caches, which saves reading it first.
};

/// The small operators on one element type.
struct OpKernels {
  /// out = xs[0] + ... + xs[terms - 1], from left to right in f32. It may be any of them.
  void (*add)(const void* const* xs, int terms, void* out, Index count, bool uncached) noexcept;
  /// The bf16 kernel gives the f32 kernel's results, rounded.
  void (*layer_norm)(const NormRows&) noexcept;
};

struct VectorKernels {
  void (*widen)(const Bf16Bits* from, float* to, Index count) noexcept;
  /// To nearest, ties to even, subnormals included.
  void (*narrow)(const float* from, Bf16Bits* to, Index count) noexcept;
  decltype(widen) widen_uncached;
  decltype(narrow) narrow_uncached;

  OpKernels f32;
  OpKernels bf16;

  /// scores[j] += max over i < tags of previous[i] + transitions[i * stride + j], for j < stride,
  /// which is a multiple of the lanes.
  void (*viterbi_step)(const float* previous, const float* transitions, int tags, int stride,
                       float* scores) noexcept;
};

}  // namespace raggedrnn::kernels
