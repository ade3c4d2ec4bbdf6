// WebAssembly's 128-bit SIMD, as every browser has it. It has no fused multiply-add.
#pragma once

#include <wasm_simd128.h>

#define RAGGEDRNN_VECTOR_BYTES 16
#include "simd/lane_by_lane.h"
#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

/// V8 keeps one of x86's 16 for itself, and a product needs another until it is added.
constexpr int kRegisters = 14;

inline F32 fma(F32 a, F32 b, F32 c) { return a * b + c; }

// These are one instruction on x86, where the exact minimum and maximum are eight.
inline F32 at_most(F32 x, F32 limit) {
  return as<F32>(wasm_f32x4_pmin(as<v128_t>(x), as<v128_t>(limit)));
}
inline F32 at_least(F32 x, F32 limit) {
  return as<F32>(wasm_f32x4_pmax(as<v128_t>(x), as<v128_t>(limit)));
}

inline F32 square_root(F32 x) { return as<F32>(wasm_f32x4_sqrt(as<v128_t>(x))); }

inline F32 permute(F32 x, I32 lanes) {
  const U32 bytes = as<U32>(lanes & 3) * 0x04040404 + 0x03020100;
  return as<F32>(wasm_i8x16_swizzle(as<v128_t>(x), as<v128_t>(bytes)));
}

inline bool any_lane(I32 mask) { return wasm_v128_any_true(as<v128_t>(mask)); }

inline U32 load_halves(const std::uint16_t* from) { return as<U32>(wasm_u32x4_load16x4(from)); }

inline void store_halves(std::uint16_t* to, U32 value) {
  const auto low = as<v128_t>(value & 0xFFFF);
  wasm_v128_store64_lane(to, wasm_u16x8_narrow_i32x4(low, low), 0);
}

constexpr bool kHasHalfDot = true;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
  return sum + as<U32>(wasm_i32x4_dot_i16x8(as<v128_t>(a), as<v128_t>(w)));
}

inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  return add_half_pairs(sum, a, as<U32>(wasm_i16x8_load8x8(w)));
}

}  // namespace
}  // namespace raggedrnn::simd
