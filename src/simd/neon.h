// AArch64 Advanced SIMD.
#pragma once

#include <arm_neon.h>

#define RAGGEDRNN_VECTOR_BYTES 16
#include "simd/lane_by_lane.h"
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

constexpr int kRegisters = 32;

inline F32 fma(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
inline F32 at_most(F32 x, F32 limit) { return vminq_f32(x, limit); }
inline F32 at_least(F32 x, F32 limit) { return vmaxq_f32(x, limit); }

}  // namespace
}  // namespace raggedrnn::simd
