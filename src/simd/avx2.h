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

inline U32 load_halves(const std::uint16_t* from) {
  return as<U32>(_mm256_cvtepu16_epi32(load<__m128i>(from)));
}

inline __m128i low_halves(U32 value) {
  const auto low = as<__m256i>(value & 0xFFFF);
  return _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

inline void store_halves(std::uint16_t* to, U32 value) { store(to, low_halves(value)); }

inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  return sum + as<U32>(_mm256_madd_epi16(as<__m256i>(a), _mm256_cvtepi8_epi16(load<__m128i>(w))));
}

#if defined(__AVXVNNI__)
#define RAGGEDRNN_HAS_INT8_DOT
constexpr int kByteDotZero = 128;

inline U32 add_byte_quads(U32 sum, U32 a, U32 w) {
  return as<U32>(_mm256_dpbusd_avx_epi32(as<__m256i>(sum), as<__m256i>(a), as<__m256i>(w)));
}

inline void store_bytes(std::uint8_t* to, U32 value) {
  const __m128i halves = low_halves(value & 0xFF);
  store(to, _mm_cvtsi128_si64(_mm_packus_epi16(halves, halves)));
}
#endif

}  // namespace
}  // namespace raggedrnn::simd
