// The LSTM's gates. LstmCell has the equations.
#pragma once

#include "kernels/cells/block.h"

namespace raggedrnn::kernels {
namespace {
namespace lstm {

enum Gate : std::uint8_t { kInput, kForget, kCandidate, kOutput };

/// From h U to the new c, which is the cell's memory, and to o * a(c). The peepholes are the unit
/// weights, for i, f and o.
struct Gates {
  static constexpr int kGates = 4;

  static auto result(const auto& block, auto at, auto f) {
    const bool has_peepholes = f.kHasOptions && block.has_weights();
    const auto gate = [&](Gate which, Index peephole, auto c) {
      const auto sum = block.total(at, which);
      return f.gate(f.clipped(has_peepholes ? fma(block.weight(at, peephole), c, sum) : sum));
    };
    const auto old_c = flushed(block.memory(at).get());
    const auto g = f.function(f.clipped(block.total(at, kCandidate)));
    const auto added = gate(kInput, 0, old_c) * g;
    const auto c = fma(gate(kForget, 1, old_c), old_c, added);
    block.memory(at).set(c);
    const auto o = gate(kOutput, 2, c);
    return o * f.function(c);
  }
};

/// The product is the new h as it stands.
struct Projection {
  static constexpr int kGates = 1;

  static auto result(const auto& block, auto at, auto /*f*/) { return block.sum(at); }
};

}  // namespace lstm
}  // namespace
}  // namespace raggedrnn::kernels
