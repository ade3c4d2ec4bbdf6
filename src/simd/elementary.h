// The elementary functions, within a few units in the last place, and with C's results for zeros,
// infinities and NaN. Subnormals count as zero. Each brings its argument into a small range, where
// a short series is enough.
#pragma once

#include <numbers>

#include "simd/convert.h"
#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

constexpr float kInfinity = __builtin_inff();
constexpr float kPi = std::numbers::pi_v<float>;
constexpr std::uint32_t kSignBit = 0x80000000;

/// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float kLn2High = 22713.0F / 32768;
constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

/// c0 + c1 x + c2 x^2 + ...
template <class... Higher>
inline F32 polynomial(F32 x, double c0, Higher... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return splat(static_cast<float>(c0));
  } else {
    return fma(polynomial(x, higher...), x, splat(static_cast<float>(c0)));
  }
}

// NOLINTNEXTLINE(misc-redundant-expression)
inline I32 is_nan(F32 x) { return x != x; }
inline F32 abs(F32 x) { return as<F32>(as<U32>(x) & ~kSignBit); }

/// Negates x in the lanes whose top bit is set in `signs`.
inline F32 flip(F32 x, U32 signs) { return as<F32>(as<U32>(x) ^ (signs & kSignBit)); }

/// 2^n e^r, with |r| at most ln 2 / 2.
inline F32 exp(F32 x) {
  x = at_least(at_most(x, splat(89.0F)), splat(-104.0F));
  const F32 rounded = fma(x, splat(std::numbers::log2e_v<float>), splat(kRounder));
  const F32 n = rounded - kRounder;
  const F32 r = fma(n, splat(-kLn2Low), fma(n, splat(-kLn2High), x));
  const F32 e_r = polynomial(r, 1, 1, 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
  // 2^n may be out of range where the result is not, so it comes in two halves.
  const auto whole = as<I32>(as<U32>(rounded) - as<U32>(splat(kRounder)));
  const auto two_to = [](I32 power) { return as<F32>((as<U32>(power) + 127) << 23); };
  return e_r * two_to(whole >> 1) * two_to(whole - (whole >> 1));
}

/// e ln 2 + ln m, with m within a factor of sqrt(2) of 1, and ln m = 2 atanh((m - 1) / (m + 1)).
inline F32 log(F32 x) {
  x = flushed(x);
  const U32 root_half = as<U32>(splat(std::numbers::sqrt2_v<float> / 2));
  const I32 exponent = as<I32>(as<U32>(x) - root_half) >> 23;
  const auto m = as<F32>(as<U32>(x) - (as<U32>(exponent) << 23));
  const F32 e = __builtin_convertvector(exponent, F32);
  const F32 s = (m - 1) / (m + 1);
  const F32 ln_m = s * polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9);
  const F32 usual = fma(e, splat(kLn2High), fma(e, splat(kLn2Low), ln_m));
  const F32 not_positive = x == 0 ? splat(-kInfinity) : splat(__builtin_nanf(""));
  return x > 0 ? (x < kInfinity ? usual : x) : not_positive;
}

/// x^y, given e^(y ln |x|), whose relative error is some 1e-7 times the exponent.
inline F32 power_from(F32 magnitude, F32 x, F32 y) {
  const auto is_whole = [](F32 v) { return (v >= 0x1p23F) | ((v + 0x1p23F) - 0x1p23F == v); };
  const I32 is_integer = is_whole(abs(y));
  const I32 is_odd = is_integer & ~is_whole(abs(y) * 0.5F);
  const I32 is_one = (y == 0) | (x == 1) | ((x == -1) & is_integer);
  const I32 has_no_value = (x < 0) & (x > -kInfinity) & ~is_integer;
  const F32 power = flip(is_one ? splat(1.0F) : magnitude, as<U32>(x) & as<U32>(is_odd));
  return has_no_value ? splat(__builtin_nanf("")) : power;
}

/// One stage at a time, since the whole chain is too long for the CPU to overlap two.
template <class V>
inline V pow(V x, V y) {
  const V exponent = V::of([&](int i) { return y[i] * log(abs(x[i])); });
  const V magnitude = V::of([&](int i) { return exp(exponent[i]); });
  return V::of([&](int i) {
    const bool is_plain = !any_lane(~((x[i] > 0) & (abs(exponent[i]) < kInfinity)));
    return is_plain ? magnitude[i] : power_from(magnitude[i], x[i], y[i]);
  });
}

/// The sine or the cosine, as +-sin r, where r is the distance to the function's nearest zero.
template <bool kCosine>
inline F32 sinusoid(F32 x) {
  // pi / 2 in parts of 11 bits, whose products with up to 2^13 quarter turns are exact.
  constexpr float kQuarterTurn[] = {0x1.92p0F, 0x1.FB4p-12F, 0x1.444p-24F, 0x1.68C234p-39F};
  constexpr float kLargest = 8192;
  const F32 rounded = fma(x, splat(1 / kPi), splat(kCosine ? 0.5F : 0.0F)) + kRounder;
  const F32 quarters = fma(rounded - kRounder, splat(2.0F), splat(kCosine ? -1.0F : 0.0F));
  F32 r = x;
  unrolled<4>([&](int i) { r = fma(quarters, splat(-kQuarterTurn[i]), r); });
  const F32 series = polynomial(r * r, 1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880,
                                -1. / 39916800, 1. / 6227020800);
  F32 result = flip(r * series, as<U32>(rounded) << 31);
  if (any_lane(abs(x) > kLargest)) [[unlikely]] {
    for (int lane = 0; lane < kLanes; ++lane) {
      if (!(__builtin_fabsf(x[lane]) > kLargest)) continue;
      result[lane] = kCosine ? __builtin_cosf(x[lane]) : __builtin_sinf(x[lane]);
    }
  }
  return result;
}

/// The nearest of 0, pi / 4 and pi / 2, plus an angle of at most pi / 8.
inline F32 atan(F32 x) {
  constexpr float kTanOfEighth = std::numbers::sqrt2_v<float> - 1;
  const F32 a = abs(x);
  const F32 one = splat(1.0F);
  const I32 is_large = a > 1 / kTanOfEighth;
  const I32 is_middle = a > kTanOfEighth;
  const F32 rise = is_large ? -one : is_middle ? a - 1 : a;
  const F32 run = is_large ? a : is_middle ? a + 1 : one;
  const F32 t = rise / run;
  const F32 nearest = is_large ? splat(kPi / 2) : is_middle ? splat(kPi / 4) : F32{};
  const F32 series =
      polynomial(t * t, 1, -1. / 3, 1. / 5, -1. / 7, 1. / 9, -1. / 11, 1. / 13, -1. / 15, 1. / 17);
  return flip(fma(t, series, nearest), as<U32>(x));
}

/// Its Taylor series up to 1. From there to 4, a fit of ln(1 - erf x) that is good to 2e-8 in erf.
inline F32 erf(F32 x) {
  const F32 a = at_most(abs(x), splat(4.0F));
  const F32 series = polynomial(a * a, 1, -1. / 3, 1. / 10, -1. / 42, 1. / 216, -1. / 1320,
                                1. / 9360, -1. / 75600, 1. / 685440, -1. / 6894720);
  const F32 fit = polynomial(a - 1, -1.84960561, -2.63895855, -0.843226849, -0.0410261204,
                             0.00902614074, -0.00115044821);
  return flip(a < 1 ? a * series * (2 * std::numbers::inv_sqrtpi_v<float>) : 1 - exp(fit),
              as<U32>(x));
}

/// ln(1 + e^x) = max(x, 0) + 2 atanh(u / (2 + u)), with u = e^-|x|.
inline F32 softplus(F32 x) {
  const F32 u = exp(-abs(x));
  const F32 s = u / (u + 2);
  const F32 series = polynomial(s * s, 2, 2. / 3, 2. / 5, 2. / 7, 2. / 9, 2. / 11, 2. / 13);
  return fma(s, series, at_least(x, F32{}));
}

/// x tanh(softplus x) = x n / (n + 2), with n = e^x (e^x + 2).
inline F32 mish(F32 x) {
  const F32 e = exp(at_most(x, splat(20.0F)));
  const F32 n = e * (e + 2);
  return x * (n / (n + 2));
}

}  // namespace
}  // namespace raggedrnn::simd
