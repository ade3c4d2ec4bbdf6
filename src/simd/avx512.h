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

inline F32 square_root(F32 x) { return _mm512_sqrt_ps(x); }
inline F32 permute(F32 x, I32 lanes) { return _mm512_permutexvar_ps(as<__m512i>(lanes), x); }

inline bool any_lane(I32 mask) { return _mm512_movepi32_mask(as<__m512i>(mask)) != 0; }

inline __mmask16 first_lanes(int count) { return static_cast<__mmask16>((1U << count) - 1); }

inline F32 load_first(const float* from, int count) {
  return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

inline void store_first(float* to, F32 value, int count) {
  _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

inline U32 load_halves(const std::uint16_t* from) {
  return as<U32>(_mm512_cvtepu16_epi32(load<__m256i>(from)));
}

inline void store_halves(std::uint16_t* to, U32 value) {
  store(to, _mm512_cvtepi32_epi16(as<__m512i>(value)));
}

inline U32 load_first_halves(const std::uint16_t* from, int count) {
  return as<U32>(_mm512_cvtepu16_epi32(_mm256_maskz_loadu_epi16(first_lanes(count), from)));
}

inline void store_first_halves(std::uint16_t* to, U32 value, int count) {
  _mm256_mask_storeu_epi16(to, first_lanes(count), _mm512_cvtepi32_epi16(as<__m512i>(value)));
}

inline void store_uncached(void* to, F32 value) {
  _mm512_stream_ps(static_cast<float*>(to), value);
}
inline void end_uncached() { _mm_sfence(); }

constexpr bool kHasHalfDot = true;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
#if defined(__AVX512VNNI__)
  return as<U32>(_mm512_dpwssd_epi32(as<__m512i>(sum), as<__m512i>(a), as<__m512i>(w)));
#else
  return sum + as<U32>(_mm512_madd_epi16(as<__m512i>(a), as<__m512i>(w)));
#endif
}

inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  return add_half_pairs(sum, a, as<U32>(_mm512_cvtepi8_epi16(load<__m256i>(w))));
}

inline void store_bytes(std::uint8_t* to, U32 value) {
  store(to, _mm512_cvtepi32_epi8(as<__m512i>(value)));
}

#if defined(__AVX512VNNI__)
#define RAGGEDRNN_HAS_INT8_DOT
constexpr int kByteDotZero = 128;

inline U32 add_byte_quads(U32 sum, U32 a, U32 w) {
  return as<U32>(_mm512_dpbusd_epi32(as<__m512i>(sum), as<__m512i>(a), as<__m512i>(w)));
}
#else
#define RAGGEDRNN_HAS_BYTE_MULTIPLY

inline U32 add_saturated_byte_pairs(U32 sum, U32 a, U32 w) {
  const __m512i pairs = _mm512_maddubs_epi16(as<__m512i>(a), as<__m512i>(w));
  return sum + as<U32>(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
}
#endif

#if defined(__AVX512BF16__)
#define RAGGEDRNN_HAS_BF16_DOT

inline F32 add_bf16_pairs(F32 sum, U32 a, U32 w) {
  return _mm512_dpbf16_ps(sum, as<__m512bh>(a), as<__m512bh>(w));
}

inline void store_bf16_flushed(std::uint16_t* to, F32 value) {
  store(to, _mm512_cvtneps_pbh(value));
}
#endif

}  // namespace
}  // namespace raggedrnn::simd
