// Compiler vector extensions alone: SSE2 on x86-64, and whatever the compiler finds elsewhere.
#pragma once

#define RAGGEDRNN_VECTOR_BYTES 16
#include "simd/lane_by_lane.h"
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

constexpr int kRegisters = 15;  // Of 16: a multiply-add that is not fused needs one.

inline F32 fma(F32 a, F32 b, F32 c) { return a * b + c; }
inline F32 at_most(F32 x, F32 limit) { return limit < x ? limit : x; }
inline F32 at_least(F32 x, F32 limit) { return limit > x ? limit : x; }

}  // namespace
}  // namespace raggedrnn::simd
