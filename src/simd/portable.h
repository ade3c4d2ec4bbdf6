// Compiler vector extensions: SSE2 on x86-64, and whatever the compiler finds elsewhere.
#pragma once

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

#define RAGGEDRNN_VECTOR_BYTES 16
#include "simd/lane_by_lane.h"
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

constexpr int kRegisters = 15;  // Of 16: a multiply-add that is not fused needs one.

inline F32 fma(F32 a, F32 b, F32 c) { return a * b + c; }
inline F32 at_most(F32 x, F32 limit) { return limit < x ? limit : x; }
inline F32 at_least(F32 x, F32 limit) { return limit > x ? limit : x; }

inline F32 square_root(F32 x) {
  return F32{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]),
             __builtin_sqrtf(x[3])};
}

inline F32 permute(F32 x, I32 lanes) {
  return F32{x[lanes[0] & 3], x[lanes[1] & 3], x[lanes[2] & 3], x[lanes[3] & 3]};
}

inline bool any_lane(I32 mask) { return (mask[0] | mask[1] | mask[2] | mask[3]) != 0; }

using U16 = std::uint16_t __attribute__((vector_size(16)));
using HalfU16 = std::uint16_t __attribute__((vector_size(8)));

inline U32 load_halves(const std::uint16_t* from) {
  return __builtin_convertvector(load<HalfU16>(from), U32);
}

inline void store_halves(std::uint16_t* to, U32 value) {
  store(to, __builtin_convertvector(value, HalfU16));
}

#if defined(__SSE2__)
constexpr bool kHasHalfDot = true;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
  return sum + as<U32>(_mm_madd_epi16(as<__m128i>(a), as<__m128i>(w)));
}
#else
constexpr bool kHasHalfDot = false;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
  const auto high = [](U32 halves) { return as<I32>(halves) >> 16; };
  return sum + as<U32>(high(a << 16) * high(w << 16)) + as<U32>(high(a) * high(w));
}
#endif

/// The product of two codes fits 16 bits, and shifts extend either half's sign.
inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  using I16 = std::int16_t __attribute__((vector_size(16)));
  using U64 = std::uint64_t __attribute__((vector_size(16)));
  using I8 = std::int8_t __attribute__((vector_size(16)));
  const auto bytes = as<I8>(U64{load<std::uint64_t>(w), 0});
  const I16 codes = as<I16>(__builtin_shufflevector(bytes, bytes, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5,
                                                    5, 6, 6, 7, 7)) >>
                    8;
  const auto products = as<U32>(as<U16>(a) * as<U16>(codes));
  return sum + as<U32>((as<I32>(products << 16) >> 16) + (as<I32>(products) >> 16));
}

}  // namespace
}  // namespace raggedrnn::simd
