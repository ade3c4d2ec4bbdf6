// The activations, within 4e-7 of the true values and without a bias that a recurrence would grow.
#pragma once

#include <numbers>

#include "simd/bundle.h"

namespace raggedrnn::simd {
namespace {

constexpr float kLog2E = std::numbers::log2e_v<float>;

/// 2^(x * factor) as power * 2^remainder, where the power is of the nearest integer.
template <class V>
struct Exponential {
  /// For a Bundle with |x * factor| < 120.
  Exponential(V x, float factor) {
    // Adding 1.5 * 2^23 rounds to an integer in the low bits, and 127 makes those an exponent.
    const V rounder = V::all(0x1.8p23F + 127);
    const V rounded = fma(x, V::all(factor), rounder);
    remainder = fma(x, V::all(factor), rounder - rounded);
    power = V::of([&](int i) { return as<F32>(as<U32>(rounded[i]) << 23); });
  }

  V power;
  V remainder;
};

template <class V>
inline V clamp(V x, float limit) {
  return V::of([&](int i) { return at_least(at_most(x[i], splat(limit)), splat(-limit)); });
}

/// Both activations end in a division, so 2^f comes cheapest as a fraction: (a + b) / (a - b), with
/// a even in f and b odd. On [-1/2, 1/2], b / a is within 1.1e-9 of tanh(f ln 2 / 2), relatively.
template <class V>
struct Fraction {
  explicit Fraction(V f)
      : a(fma(f, f, V::all(20.818172F))),
        b_over_f(fma(f * f, V::all(0.057700345F), V::all(7.215029F))) {}

  V a;
  V b_over_f;
};

constexpr float kSigmoidLimit = 80;
constexpr float kTanhLimit = 10;

/// 1 / (1 + e^-x), up to kSigmoidLimit.
template <class V>
inline V small_sigmoid(V x) {
  const auto [power, f] = Exponential(x, -kLog2E);
  const auto [a, b_over_f] = Fraction(f);
  const V below = fma(-f, b_over_f, a);
  return below / fma(power, fma(f, b_over_f, a), below);
}

template <class V>
inline V hard_sigmoid(V x, float slope) {
  return clamp(x * V::all(slope), 0.5F) + V::all(0.5F);
}

/// (e^2x - 1) / (e^2x + 1) up to kTanhLimit, with both sides multiplied by a - b. Nothing cancels
/// near 0, and the result never passes 1.
template <class V>
inline V small_tanh(V x) {
  const auto [power, f] = Exponential(x, 2 * kLog2E);
  const auto [a, b_over_f] = Fraction(f);
  const V b = f * b_over_f;
  const V less = power - V::all(1);
  const V more = power + V::all(1);
  return fma(less, a, more * b) / fma(more, a, less * b);
}

template <class V>
inline V sigmoid(V x) {
  return small_sigmoid(clamp(x, kSigmoidLimit));
}

template <class V>
inline V tanh(V x) {
  return small_tanh(clamp(x, kTanhLimit));
}

template <class V>
inline V relu(V x) {
  return V::of([&](int i) { return at_least(x[i], F32{}); });
}

}  // namespace
}  // namespace raggedrnn::simd
