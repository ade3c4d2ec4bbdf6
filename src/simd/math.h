// The activations, within 4e-7 of the true values and without a bias that a recurrence would grow.
#pragma once

#include <numbers>

#include "simd/bundle.h"

namespace raggedrnn::simd {
namespace {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// 2^(x * factor) + term, for a Bundle with |x * factor| < 126. With n the nearest integer and f
/// the remainder, 2^(n + f) = 2^n + 2^n f P(f), where P is the minimax fit of (2^f - 1) / f on
/// [-1/2, 1/2] (relative error 1.1e-8). The term joins 2^n first, so that -1 does not cancel
/// digits.
template <class V>
inline V exp2_plus(V x, float factor, float term) {
  // Adding 1.5 * 2^23 rounds to an integer in the low bits; the 127 makes those a float's exponent.
  const V rounder = V::all(0x1.8p23F + 127);
  const V rounded = fma(x, V::all(factor), rounder);
  const V f = fma(x, V::all(factor), rounder - rounded);
  const V power = V::of([&](int i) { return as<F32>(as<U32>(rounded[i]) << 23); });

  V fit = fma(V::all(1.54035122e-4F), f, V::all(1.33907353e-3F));
  fit = fma(fit, f, V::all(9.61823761e-3F));
  fit = fma(fit, f, V::all(5.55035733e-2F));
  fit = fma(fit, f, V::all(2.40226492e-1F));
  fit = fma(fit, f, V::all(std::numbers::ln2_v<float>));
  return fma(power * f, fit, power + V::all(term));
}

template <class V>
inline V clamp(V x, float limit) {
  return V::of([&](int i) { return at_least(at_most(x[i], splat(limit)), splat(-limit)); });
}

/// 1 / (1 + e^-x).
template <class V>
inline V sigmoid(V x) {
  return V::all(1) / exp2_plus(clamp(x, 80), -kLog2E, 1);
}

template <class V>
inline V hard_sigmoid(V x, float slope) {
  return clamp(x * V::all(slope), 0.5F) + V::all(0.5F);
}

/// m / (m + 2) with m = e^2x - 1. It keeps its relative accuracy near 0, and never passes 1.
template <class V>
inline V tanh(V x) {
  const V m = exp2_plus(clamp(x, 10), 2 * kLog2E, -1);
  return m / (m + V::all(2));
}

template <class V>
inline V relu(V x) {
  return V::of([&](int i) { return at_least(x[i], F32{}); });
}

}  // namespace
}  // namespace raggedrnn::simd
