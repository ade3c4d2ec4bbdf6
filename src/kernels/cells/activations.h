// A cell's activations, as an object that its formulas call.
#pragma once

#include "kernels/table.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {

/// Nearly every model has these, and a formula without branches is faster.
struct SigmoidAndTanh {
  static constexpr bool kHasOptions = false;

  static auto gate(auto x) { return simd::sigmoid(x); }
  static auto function(auto x) { return simd::tanh(x); }
  static auto clipped(auto x) { return x; }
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
