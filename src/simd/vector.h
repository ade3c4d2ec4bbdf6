// The vector layer for the ISA that this object is compiled for. Each ISA's header defines:
//
//   kRegisters                 how many vector registers there are
//   fma(a, b, c)               a * b + c, fused where the ISA can
//   at_most(x, limit)          the minimum, and NaN if x is
//   at_least(x, limit)         the maximum, and NaN if x is
//   square_root(x)
//   permute(x, lanes)          x[lanes[i] % kLanes] in lane i
//   any_lane(mask)             whether a comparison holds in any lane
//   load_first(from, n)        n < kLanes floats, then zeros; touches no other memory
//   store_first(to, x, n)      likewise
//   load_halves(from)          kLanes 16-bit values, zero-extended
//   store_halves(to, x)        the low 16 bits of each lane
//   load_first_halves, store_first_halves    the same for n < kLanes values
//   store_uncached(to, x)      to an aligned address, around the caches if the ISA can
//   end_uncached()             orders such stores before any that follow
//   add_code_pairs(s, a, w)    s + a0 w0 + a1 w1 in each lane, exactly, for a lane's two 16-bit
//                              codes in a and two of the 2 * kLanes bytes at w; all in [-128, 127]
//   add_half_pairs(s, a, w)    s + the two products of a lane's signed halves, modulo 2^32
//   kHasHalfDot                whether one instruction makes and adds those two products
//
// With RAGGEDRNN_HAS_INT8_DOT it defines too:
//
//   add_byte_quads(s, a, w)    s + the four products of a lane's bytes; those of w are signed
//   kByteDotZero               128 if the bytes of a are unsigned, and else 0
//   store_bytes(to, x)         the low byte of each lane
//
// With RAGGEDRNN_HAS_BYTE_MULTIPLY, store_bytes and:
//
//   add_saturated_byte_pairs   as add_byte_quads for unsigned a, but each two products saturate
//
// With RAGGEDRNN_HAS_BF16_DOT:
//
//   add_bf16_pairs(s, a, w)    s + the two products of a lane's halves
//   store_bf16_flushed(to, x)  rounds to nearest even, and may flush subnormals
#pragma once

#if defined(RAGGEDRNN_PORTABLE)
#include "simd/portable.h"
#elif defined(__AVX512F__)
#include "simd/avx512.h"
#elif defined(__AVX2__)
#include "simd/avx2.h"
#elif defined(__aarch64__)
#include "simd/neon.h"
#elif defined(__wasm_simd128__)
#include "simd/wasm.h"
#else
#error "No vector layer matches these compiler flags"
#endif

namespace raggedrnn::simd {
namespace {

#if defined(__wasm__)
/// The V8 of Node 22 does all the loads of a loop's body before any of its arithmetic, so each
/// needs a register of its own.
constexpr bool kLoadsFirst = true;

/// Subnormals as zeros, where no mode of the CPU sees to that.
inline F32 flushed(F32 x) { return (as<I32>(x) & 0x7F800000) == 0 ? F32{} : x; }
#else
constexpr bool kLoadsFirst = false;

inline F32 flushed(F32 x) { return x; }
#endif

/// The next vector of an array that has `remaining` > 0 elements left.
inline F32 load_up_to(const float* from, std::int64_t remaining) {
  return remaining >= kLanes ? load(from) : load_first(from, static_cast<int>(remaining));
}

inline void store_up_to(float* to, F32 value, std::int64_t remaining) {
  if (remaining >= kLanes) {
    store(to, value);
  } else {
    store_first(to, value, static_cast<int>(remaining));
  }
}

/// Asks for the cache lines a little way after `count` elements that are being read or written in
/// order. The hardware's own prefetcher stops at each page. No address can fault here.
template <class T>
inline void prefetch_after(const T* elements, int count) {
  constexpr std::uintptr_t kDistance = 2048;
  const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(elements) + kDistance;
  for (std::uintptr_t byte = 0; byte < count * sizeof(T); byte += 64) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the array.
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + byte));
  }
}

/// Adding 1.5 * 2^23 rounds a small number to the nearest integer, and leaves that in the low bits,
/// in two's complement.
constexpr float kRounder = 0x1.8p23F;

/// Magnitudes compare as these integers do, with NaN above all others.
inline I32 magnitude_bits(F32 x) { return as<I32>(x) & 0x7FFFFFFF; }

/// Calls visit(i) for i < kCount, unrolled, so that arrays indexed by i stay in registers.
template <int kCount, class Visit>
[[gnu::always_inline]] inline void unrolled(Visit visit) {
#pragma GCC unroll 64
  for (int i = 0; i < kCount; ++i) visit(i);
}

/// Calls visit(i, remaining) for i = 0, kLanes, ... below count. For full vectors `remaining` is
/// the constant kLanes, so the tail costs the loop nothing and yet is the same code.
template <class Visit>
[[gnu::always_inline]] inline void for_each_vector(std::int64_t count, Visit visit) {
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) visit(i, kLanes);
  if (i < count) visit(i, (count - i) & (kLanes - 1));
}

}  // namespace
}  // namespace raggedrnn::simd
