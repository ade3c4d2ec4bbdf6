// The activations, within 4e-7 of the true values and without a bias that a recurrence would grow.
#pragma once

#include <numbers>

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// 2^t as power + slope * fit. The parts stay apart so that 2^t - 1 does not cancel near t = 0.
struct Exp2 {
  F32 power;
  F32 slope;
  F32 fit;

  F32 plus(float term) const { return fma(slope, fit, power + term); }
};

/// 2^(x * factor), for |x * factor| < 126. With n the nearest integer and f the remainder,
/// 2^(n + f) = 2^n + 2^n f P(f), where P is the minimax fit of (2^f - 1) / f on [-1/2, 1/2]
/// (relative error 1.1e-8).
inline Exp2 exp2_of_product(F32 x, float factor) {
  // Adding 1.5 * 2^23 rounds to an integer in the low bits; the 127 makes those a float's exponent.
  const F32 rounder = splat(0x1.8p23F + 127);
  const F32 rounded = fma(x, splat(factor), rounder);
  const F32 f = fma(x, splat(factor), rounder - rounded);
  const F32 power = as<F32>(as<U32>(rounded) << 23);

  // In pairs of terms: the gates wait on this chain, which is three steps long instead of five.
  const F32 square = f * f;
  const F32 high = fma(splat(1.54035122e-4F), f, splat(1.33907353e-3F));
  const F32 middle = fma(splat(9.61823761e-3F), f, splat(5.55035733e-2F));
  const F32 low = fma(splat(2.40226492e-1F), f, splat(std::numbers::ln2_v<float>));
  return {power, power * f, fma(fma(high, square, middle), square, low)};
}

inline F32 clamp(F32 x, float limit) { return at_least(at_most(x, splat(limit)), splat(-limit)); }

/// 1 / (1 + e^-x).
inline F32 sigmoid(F32 x) { return 1.0F / exp2_of_product(clamp(x, 80), -kLog2E).plus(1); }

/// m / (m + 2) with m = e^2x - 1. It keeps its relative accuracy near 0, and never passes 1.
inline F32 tanh(F32 x) {
  const F32 m = exp2_of_product(clamp(x, 10), 2 * kLog2E).plus(-1);
  return m / (m + 2.0F);
}

inline F32 relu(F32 x) { return at_least(x, F32{}); }

}  // namespace
}  // namespace raggedrnn::simd
