// Functions of one vector from each operand, and copies.
#pragma once

#include "kernels/program_table.h"
#include "simd/elementary.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// A formula takes bundles or single vectors, whichever reads better.
template <class Formula, int kSize, class... Operands>
inline Bundle<kSize> evaluate(Operands... operands) {
  if constexpr (requires { Formula::kTakesBundles; }) {
    return Formula::of(operands...);
  } else {
    return Bundle<kSize>::of([&](int i) { return Formula::of(operands[i]...); });
  }
}

/// A copy may overlap its source if that lies ahead of it: each bundle is read before it is
/// written.
template <class Formula, int... kOperand>
[[gnu::flatten]] void map(const void* erased, float* arena) noexcept {
  const MapJob job = *static_cast<const MapJob*>(erased);
  for (const Run* next = job.runs; next != job.runs + job.count; ++next) {
    const Run run = *next;
    const float* from[] = {arena + run.operands[kOperand].first...};
    const Index strides[] = {run.operands[kOperand].stride...};
    float* to = arena + run.result.first;
    const auto advance = [&]<int kSize>(int lanes) {
      const auto results = evaluate<Formula, kSize>(Bundle<kSize>::of(
          [&](int i) { return load(from[kOperand] + i * strides[kOperand]); })...);
      unrolled<kSize>([&](Index i) { store_up_to(to + i * run.result.stride, results[i], lanes); });
      ((from[kOperand] += kSize * strides[kOperand]), ...);
      to += Index{kSize} * run.result.stride;
    };
    int left = run.vectors;
    if (run.lanes == kLanes) {
      for (; left >= 4; left -= 4) advance.template operator()<4>(kLanes);
    }
    for (; left > 0; --left) advance.template operator()<1>(run.lanes);
  }
}

namespace formula {

inline F32 truth(I32 holds) { return holds ? splat(1.0F) : F32{}; }

inline F32 add(F32 a, F32 b) { return a + b; }
inline F32 subtract(F32 a, F32 b) { return a - b; }
inline F32 multiply(F32 a, F32 b) { return a * b; }
inline F32 divide(F32 a, F32 b) { return a / b; }
inline F32 minimum(F32 a, F32 b) { return is_nan(b) ? b : at_most(a, b); }
inline F32 maximum(F32 a, F32 b) { return is_nan(b) ? b : at_least(a, b); }
inline F32 less(F32 a, F32 b) { return truth(a < b); }
inline F32 less_or_equal(F32 a, F32 b) { return truth(a <= b); }
inline F32 equal(F32 a, F32 b) { return truth(a == b); }
inline F32 select(F32 condition, F32 a, F32 b) { return condition != 0 ? a : b; }
inline F32 prelu(F32 x, F32 slope) { return x < 0 ? x * slope : x; }
inline F32 copy(F32 x) { return x; }
inline F32 splat_first(F32 x) { return splat(x[0]); }
inline F32 permute_one(F32 pattern, F32 a) { return permute(a, as<I32>(pattern)); }
inline F32 permute_two(F32 pattern, F32 a, F32 b) {
  return as<I32>(pattern) < kLanes ? permute_one(pattern, a) : permute_one(pattern, b);
}

template <auto kFunction>
struct OfVectors {
  static F32 of(auto... operands) { return kFunction(operands...); }
};

struct Sigmoid {
  static constexpr bool kTakesBundles = true;
  static auto of(auto x) { return simd::sigmoid(x); }
};

struct Tanh {
  static constexpr bool kTakesBundles = true;
  static auto of(auto x) { return simd::tanh(x); }
};

struct Power {
  static constexpr bool kTakesBundles = true;
  static auto of(auto x, auto y) { return simd::pow(x, y); }
};

struct Silu {
  static constexpr bool kTakesBundles = true;
  static auto of(auto x) { return x * simd::sigmoid(x); }
};

}  // namespace formula

template <F32 (*kFunction)(F32)>
constexpr MapKernel kUnary = {map<formula::OfVectors<kFunction>, 0>};

template <F32 (*kFunction)(F32, F32)>
constexpr MapKernel kBinary = {map<formula::OfVectors<kFunction>, 0, 1>};

template <F32 (*kFunction)(F32, F32, F32)>
constexpr MapKernel kTernary = {map<formula::OfVectors<kFunction>, 0, 1, 2>};

inline constexpr MapKernels kMapKernels = {
    .add = kBinary<formula::add>,
    .subtract = kBinary<formula::subtract>,
    .multiply = kBinary<formula::multiply>,
    .divide = kBinary<formula::divide>,
    .minimum = kBinary<formula::minimum>,
    .maximum = kBinary<formula::maximum>,
    .power = {map<formula::Power, 0, 1>},
    .less = kBinary<formula::less>,
    .less_or_equal = kBinary<formula::less_or_equal>,
    .equal = kBinary<formula::equal>,
    .select = kTernary<formula::select>,
    .prelu = kBinary<formula::prelu>,
    .abs = kUnary<simd::abs>,
    .sqrt = kUnary<simd::square_root>,
    .exp = kUnary<simd::exp>,
    .log = kUnary<simd::log>,
    .sin = kUnary<simd::sinusoid<false>>,
    .cos = kUnary<simd::sinusoid<true>>,
    .atan = kUnary<simd::atan>,
    .erf = kUnary<simd::erf>,
    .sigmoid = {map<formula::Sigmoid, 0>},
    .tanh = {map<formula::Tanh, 0>},
    .softplus = kUnary<simd::softplus>,
    .multiply_add = kTernary<simd::fma>,
    .silu = {map<formula::Silu, 0>},
    .mish = kUnary<simd::mish>,
    .copy = kUnary<formula::copy>,
    .splat = kUnary<formula::splat_first>,
    .permute = kBinary<formula::permute_one>,
    .permute_two = kTernary<formula::permute_two>,
};

[[gnu::flatten]] inline void gather(const void* erased, float* arena) noexcept {
  const GatherJob job = *static_cast<const GatherJob*>(erased);
  const Address* tape = job.tape;
  for (int left = job.vectors; left > 0; --left, tape += 2 + kLanes) {
    const F32 values = [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return F32{arena[tape[2 + kLane]]...};
    }(std::make_integer_sequence<int, kLanes>());
    store_up_to(arena + tape[0], values, tape[1]);
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
