// How each precision multiplies. A Dot policy has:
//
//   Weight, Operand      the element types in memory
//   kGroup               how many consecutive k a lane of weights holds
//   kTemporaries         registers that it needs besides operands and sums
//   weights(p)           a vector of weights from the kGroup * kLanes at p
//   operand(p)           the kGroup operands at p, in every lane
//   add(sum, a, w)       sum plus their products
//   encode(p, x)         stores a vector of values as operands
#pragma once

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

struct F32Dot {
  using Weight = float;
  using Operand = float;
  static constexpr int kGroup = 1;
  static constexpr int kTemporaries = 0;

  static F32 weights(const Weight* from) { return load(from); }
  static F32 operand(const Operand* from) { return splat(*from); }
  static F32 add(F32 sum, F32 a, F32 w) { return fma(a, w, sum); }
  static void encode(Operand* to, F32 values) { store(to, values); }
};

}  // namespace
}  // namespace raggedrnn::simd
