// How each precision multiplies. A Dot policy has:
//
//   Weight, Operand   the element types in memory
//   Sum               the accumulator: F32, or U32 for exact sums of integer codes
//   kGroup            how many consecutive k a lane of weights holds
//   kParts            in how many multiply-adds a group is consumed
//   kTemporaries      the registers that it needs besides sums, operands and weights
//   add(s, a, w, p)   s plus part p of the products of the kGroup operands at a with the
//                     kGroup * kLanes weights at w
//   encode(to, v)     stores a vector as operands: floats, or for codes the low bits of a U32
//   kZeroCode         for codes, the operand that stands for 0; kZeroWeight likewise
//   kLimitsPairs      for codes, whether two neighbouring weights must sum to at most 128;
//                     kLimitsOperandPairs likewise, once the odd operand is negated
//   kIsSlow           whether it multiplies more slowly than f32
#pragma once

#include <cstdint>

#include "simd/convert.h"
#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

template <class WeightType, class OperandType, class SumType, int kGroupSize>
struct DotOf {
  using Weight = WeightType;
  using Operand = OperandType;
  using Sum = SumType;
  static constexpr int kGroup = kGroupSize;
  static constexpr int kParts = 1;
  static constexpr int kTemporaries = 0;
  static constexpr int kZeroCode = 0;
  static constexpr int kZeroWeight = 0;
  static constexpr bool kLimitsPairs = false;
  static constexpr bool kLimitsOperandPairs = false;
  static constexpr bool kIsSlow = false;
};

/// The 32 bits at `from`, in every lane.
inline U32 splat_word(const void* from) { return as<U32>(splat(load<std::int32_t>(from))); }

struct F32Dot : DotOf<float, float, F32, 1> {
  static F32 add(F32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return fma(splat(*a), load(w), sum);
  }
  static void encode(Operand* to, F32 values) { store(to, values); }
};

#if defined(RAGGEDRNN_HAS_BF16_DOT)

struct Bf16Dot : DotOf<std::uint16_t, std::uint16_t, F32, 2> {
  static F32 add(F32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_bf16_pairs(sum, splat_word(a), load<U32>(w));
  }
  static void encode(Operand* to, F32 values) { store_bf16_flushed(to, values); }
};

#else

/// Weights stay 16 bits wide in memory, and one shift or mask widens either half of a lane.
struct Bf16Dot : DotOf<std::uint16_t, float, F32, 2> {
  static constexpr int kParts = 2;
  static constexpr int kTemporaries = 1;

  static F32 add(F32 sum, const Operand* a, const Weight* w, int part) {
    const auto pairs = load<U32>(w);
    return fma(splat(a[part]), as<F32>(part == 0 ? pairs << 16 : pairs & 0xFFFF0000), sum);
  }
  static void encode(Operand* to, F32 values) { store(to, round_to_bf16(values)); }
};

#endif

struct Int16Dot : DotOf<std::int16_t, std::uint16_t, U32, 2> {
#if !defined(RAGGEDRNN_HAS_INT8_DOT)  // VNNI adds in place, and needs no register for the products.
  static constexpr int kTemporaries = 1;
#endif
  static constexpr bool kIsSlow = !kHasHalfDot;

  static U32 add(U32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_half_pairs(sum, splat_word(a), load<U32>(w));
  }
  static void encode(Operand* to, U32 codes) { store_halves(to, codes); }
};

#if defined(RAGGEDRNN_HAS_INT8_DOT)

struct Int8Dot : DotOf<std::int8_t, std::uint8_t, U32, 4> {
  static constexpr int kZeroCode = kByteDotZero;

  static U32 add(U32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_byte_quads(sum, splat_word(a), load<U32>(w));
  }
  static void encode(Operand* to, U32 codes) { store_bytes(to, codes); }
};

#else

/// Codes are widened to 16 bits before they are multiplied.
struct Int8Dot : DotOf<std::int8_t, std::uint16_t, U32, 2> {
  static constexpr int kTemporaries = 1;

  static U32 add(U32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_code_pairs(sum, splat_word(a), w);
  }
  static void encode(Operand* to, U32 codes) { store_halves(to, codes); }
};

#endif

#if defined(RAGGEDRNN_HAS_BYTE_MULTIPLY)

/// x86 without VNNI adds each pair of byte products in 16 bits, and saturates. An operand is at
/// most 255, so with weights that sum to at most 128 it never does.
struct PairLimitedInt8Dot : DotOf<std::int8_t, std::uint8_t, U32, 4> {
  static constexpr int kTemporaries = 2;
  static constexpr int kZeroCode = 128;
  static constexpr bool kLimitsPairs = true;

  static U32 add(U32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_saturated_byte_pairs(sum, splat_word(a), load<U32>(w));
  }
  static void encode(Operand* to, U32 codes) { store_bytes(to, codes); }
};

/// The same with the sides exchanged: the weights are the unsigned bytes, and keep all their codes.
/// Every odd term has both its factors negated, so the limit is on the difference of two operands,
/// and a row without negative values loses nothing to it. An even weight is the byte 128 + code,
/// and an odd one 127 - code.
struct FineInt8Dot : DotOf<std::uint8_t, std::uint8_t, U32, 4> {
  static constexpr int kTemporaries = 2;
  static constexpr int kZeroWeight = 128;
  static constexpr bool kLimitsOperandPairs = true;

  static U32 add(U32 sum, const Operand* a, const Weight* w, int /*part*/) {
    return add_saturated_byte_pairs(sum, load<U32>(w), splat_word(a));
  }
  static void encode(Operand* to, U32 codes) { store_bytes(to, codes); }
};

#else

using PairLimitedInt8Dot = Int8Dot;
using FineInt8Dot = Int8Dot;

#endif

}  // namespace
}  // namespace raggedrnn::simd
