// AVX-512 F, BW, DQ and VL.
#pragma once

// GCC 12 warns of the deliberately undefined vectors inside its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#define RAGGEDRNN_VECTOR_BYTES 64
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

constexpr int kRegisters = 32;

inline F32 fma(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }

// These instructions return their second operand when either is NaN.
inline F32 at_most(F32 x, F32 limit) { return _mm512_min_ps(limit, x); }
inline F32 at_least(F32 x, F32 limit) { return _mm512_max_ps(limit, x); }

inline __mmask16 first_lanes(int count) { return static_cast<__mmask16>((1U << count) - 1); }

inline F32 load_first(const float* from, int count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

inline void store_first(float* to, F32 value, int count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

}  // namespace
}  // namespace raggedrnn::simd
