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

inline F32 square_root(F32 x) { return vsqrtq_f32(x); }

inline F32 permute(F32 x, I32 lanes) {
  const U32 bytes = as<U32>(lanes & 3) * 0x04040404 + 0x03020100;
  return as<F32>(vqtbl1q_u8(as<uint8x16_t>(x), as<uint8x16_t>(bytes)));
}

inline bool any_lane(I32 mask) { return vmaxvq_u32(as<U32>(mask)) != 0; }

inline U32 load_halves(const std::uint16_t* from) { return vmovl_u16(vld1_u16(from)); }
inline void store_halves(std::uint16_t* to, U32 value) { vst1_u16(to, vmovn_u32(value)); }

constexpr bool kHasHalfDot = false;

inline U32 add_half_pairs(U32 sum, U32 a, U32 w) {
  const int16x8_t left = as<int16x8_t>(a), right = as<int16x8_t>(w);
  const int32x4_t low = vmull_s16(vget_low_s16(left), vget_low_s16(right));
  return sum + as<U32>(vpaddq_s32(low, vmull_high_s16(left, right)));
}

inline U32 add_code_pairs(U32 sum, U32 a, const std::int8_t* w) {
  const int16x8_t products = vmulq_s16(as<int16x8_t>(a), vmovl_s8(vld1_s8(w)));
  return as<U32>(vpadalq_s16(as<int32x4_t>(sum), products));
}

#if defined(__ARM_FEATURE_DOTPROD)
#define RAGGEDRNN_HAS_INT8_DOT
[[maybe_unused]] constexpr int kByteDotZero = 0;

inline U32 add_byte_quads(U32 sum, U32 a, U32 w) {
  return as<U32>(vdotq_s32(as<int32x4_t>(sum), as<int8x16_t>(a), as<int8x16_t>(w)));
}

inline void store_bytes(std::uint8_t* to, U32 value) {
  const uint16x4_t halves = vmovn_u32(value);
  store(to, vget_lane_u32(vreinterpret_u32_u8(vmovn_u16(vcombine_u16(halves, halves))), 0));
}
#endif

#if defined(__ARM_FEATURE_BF16_VECTOR_ARITHMETIC) && defined(RAGGEDRNN_ADDS_BF16)
#define RAGGEDRNN_HAS_BF16_DOT

inline F32 add_bf16_pairs(F32 sum, U32 a, U32 w) {
  return vbfdotq_f32(sum, vreinterpretq_bf16_u32(a), vreinterpretq_bf16_u32(w));
}

inline void store_bf16_flushed(std::uint16_t* to, F32 value) {
  vst1_u16(to, vreinterpret_u16_bf16(vcvt_bf16_f32(value)));
}
#endif

}  // namespace
}  // namespace raggedrnn::simd
