// The activations, within 4e-7 of the true values and without a bias that a recurrence would grow.
#pragma once

#include <numbers>

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// 2^t as power + rest. The parts stay apart so that 2^t - 1 does not cancel near t = 0.
struct Exp2 {
  F32 power;
  F32 rest;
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

  F32 p = splat(1.54035122e-4F);
  p = fma(p, f, splat(1.33907353e-3F));
  p = fma(p, f, splat(9.61823761e-3F));
  p = fma(p, f, splat(5.55035733e-2F));
  p = fma(p, f, splat(2.40226492e-1F));
  p = fma(p, f, splat(std::numbers::ln2_v<float>));
  return {power, power * f * p};
}

inline F32 clamp(F32 x, float limit) { return at_least(at_most(x, splat(limit)), splat(-limit)); }

/// 1 / (1 + e^-x).
inline F32 sigmoid(F32 x) {
  const Exp2 e = exp2_of_product(clamp(x, 80), -kLog2E);
  return 1.0F / (e.power + 1.0F + e.rest);
}

/// m / (m + 2) with m = e^2x - 1. It keeps its relative accuracy near 0, and never passes 1.
inline F32 tanh(F32 x) {
  const Exp2 e = exp2_of_product(clamp(x, 10), 2 * kLog2E);
  const F32 m = e.power - 1.0F + e.rest;
  return m / (m + 2.0F);
}

inline F32 relu(F32 x) { return at_least(x, F32{}); }

}  // namespace
}  // namespace raggedrnn::simd
