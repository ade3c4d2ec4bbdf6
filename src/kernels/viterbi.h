// The max-plus product at the heart of Viterbi decoding.
#pragma once

#include "kernels/table.h"
#include "simd/vector.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

inline void viterbi_step(const float* previous, const float* transitions, int tags, int stride,
                         float* scores) noexcept {
  for (int to = 0; to < stride; to += kLanes) {
    F32 best = previous[0] + load(transitions + to);
    for (Index from = 1; from < tags; ++from) {
      best = at_least(previous[from] + load(transitions + from * stride + to), best);
    }
    store(scores + to, load(scores + to) + best);
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
