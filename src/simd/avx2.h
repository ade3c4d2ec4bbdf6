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

inline F32 square_root(F32 x) { return _mm256_sqrt_ps(x); }
inline F32 permute(F32 x, I32 lanes) { return _mm256_permutevar8x32_ps(x, as<__m256i>(lanes)); }

inline bool any_lane(I32 mask) { return _mm256_movemask_ps(as<F32>(mask)) != 0; }

inline __m256i first_lanes(int count) {
  return as<__m256i>(I32{0, 1, 2, 3, 4, 5, 6, 7} < splat(count));
}

inline F32 load_first(const float* from, int count) {
  return _mm256_maskload_ps(from, first_lanes(count));
}

/// Fewer than 16 bytes, and an even number.
inline void store_first_bytes(void* to, __m128i value, int bytes) {
  auto* next = static_cast<char*>(to);
  auto word = static_cast<std::uint64_t>(_mm_cvtsi128_si64(value));
  if ((bytes & 8) != 0) {
    store(next, word);
    if (bytes == 8) return;
    next += 8;
    word = static_cast<std::uint64_t>(_mm_extract_epi64(value, 1));
  }
  if ((bytes & 4) != 0) {
    store(next, static_cast<std::uint32_t>(word));
    next += 4;
    word >>= 32;
  }
  if ((bytes & 2) != 0) store(next, static_cast<std::uint16_t>(word));
}

/// The masked store takes over 40 operations on AMD's cores.
inline void store_first(float* to, F32 value, int count) {
  __m128i rest = _mm256_castsi256_si128(as<__m256i>(value));
  if (count >= 4) {
    store(to, rest);
    if (count == 4) return;
    rest = _mm256_extracti128_si256(as<__m256i>(value), 1);
  }
  store_first_bytes(to + (count & 4), rest, 4 * (count & 3));
}

inline U32 load_halves(const std::uint16_t* from) {
  return as<U32>(_mm256_cvtepu16_epi32(load<__m128i>(from)));
}

inline __m128i low_halves(U32 value) {
  const auto low = as<__m256i>(value & 0xFFFF);
  return _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1));
}

inline void store_halves(std::uint16_t* to, U32 value) { store(to, low_halves(value)); }

inline U32 load_first_halves(const std::uint16_t* from, int count) {
  const __m128i pairs = _mm_maskload_epi32(reinterpret_cast<const int*>(from),
                                           _mm256_castsi256_si128(first_lanes(count / 2)));
  const auto halves = as<U32>(_mm256_cvtepu16_epi32(pairs));
  if (count % 2 == 0) return halves;
  return I32{1, 2, 3, 4, 5, 6, 7, 8} == splat(count) ? as<U32>(splat(from[count - 1])) : halves;
}

inline void store_first_halves(std::uint16_t* to, U32 value, int count) {
  store_first_bytes(to, low_halves(value), 2 * count);
}

inline void store_uncached(void* to, F32 value) {
  _mm256_stream_ps(static_cast<float*>(to), value);
}
inline void end_uncached() { _mm_sfence(); }

constexpr bool kHasHalfDot = true;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
#if defined(__AVXVNNI__)
  return as<U32>(_mm256_dpwssd_avx_epi32(as<__m256i>(sum), as<__m256i>(a), as<__m256i>(w)));
#else
  return sum + as<U32>(_mm256_madd_epi16(as<__m256i>(a), as<__m256i>(w)));
#endif
}

inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  return add_half_pairs(sum, a, as<U32>(_mm256_cvtepi8_epi16(load<__m128i>(w))));
}

inline void store_bytes(std::uint8_t* to, U32 value) {
  const __m128i halves = low_halves(value & 0xFF);
  store(to, _mm_cvtsi128_si64(_mm_packus_epi16(halves, halves)));
}

#if defined(__AVXVNNI__)
#define RAGGEDRNN_HAS_INT8_DOT
constexpr int kByteDotZero = 128;

inline U32 add_byte_quads(U32 sum, U32 a, U32 w) {
  return as<U32>(_mm256_dpbusd_avx_epi32(as<__m256i>(sum), as<__m256i>(a), as<__m256i>(w)));
}
#else
#define RAGGEDRNN_HAS_BYTE_MULTIPLY

inline U32 add_saturated_byte_pairs(U32 sum, U32 a, U32 w) {
  const __m256i pairs = _mm256_maddubs_epi16(as<__m256i>(a), as<__m256i>(w));
  return sum + as<U32>(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
}
#endif

}  // namespace
}  // namespace raggedrnn::simd
