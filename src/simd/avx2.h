// AVX2 with FMA.
#pragma once

#include <immintrin.h>

#define RAGGEDRNN_VECTOR_BYTES 32
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

constexpr int kRegisters = 16;

inline F32 fma(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }

// These instructions return their second operand when either is NaN.
inline F32 at_most(F32 x, F32 limit) { return _mm256_min_ps(limit, x); }
inline F32 at_least(F32 x, F32 limit) { return _mm256_max_ps(limit, x); }

inline __m256i first_lanes(int count) {
  return as<__m256i>(I32{0, 1, 2, 3, 4, 5, 6, 7} < splat(count));
}

inline F32 load_first(const float* from, int count) {
  return _mm256_maskload_ps(from, first_lanes(count));
}

inline void store_first(float* to, F32 value, int count) {
  _mm256_maskstore_ps(to, first_lanes(count), value);
}

}  // namespace
}  // namespace raggedrnn::simd
