// A cell's activations, as an object that its formulas call.
#pragma once

#include "kernels/table.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// Nearly every model has these, and a formula without branches is faster.
struct SigmoidAndTanh {
  static constexpr bool kHasOptions = false;

  static auto gate(auto x) { return simd::sigmoid(x); }
  static auto function(auto x) { return simd::tanh(x); }
  static auto clipped(auto x) { return x; }
};

/// The same for a step that waits for the last one. The test for large arguments then runs beside
/// the chain of instructions instead of in it.
struct RarelyLarge : SigmoidAndTanh {
  static auto gate(auto x) { return small_sigmoid(within(x, kSigmoidLimit)); }
  static auto function(auto x) { return small_tanh(within(x, kTanhLimit)); }

  template <int kSize>
  static Bundle<kSize> within(Bundle<kSize> x, float limit) {
    I32 is_large{};
    unrolled<kSize>([&](int i) { is_large |= magnitude_bits(x[i]) > as<I32>(splat(limit)); });
    if (any_lane(is_large)) [[unlikely]]
      return clamp(x, limit);
    return x;
  }
};

struct AnyActivations {
  static constexpr bool kHasOptions = true;

  auto gate(auto x) const {
    return chosen.hard_slope != 0 ? simd::hard_sigmoid(x, chosen.hard_slope) : simd::sigmoid(x);
  }
  auto function(auto x) const {
    if (chosen.function == Function::tanh) return simd::tanh(x);
    return chosen.function == Function::relu ? simd::relu(x) : x;
  }
  auto clipped(auto x) const { return chosen.clip != 0 ? simd::clamp(x, chosen.clip) : x; }

  Activations chosen;
};

}  // namespace
}  // namespace raggedrnn::kernels
