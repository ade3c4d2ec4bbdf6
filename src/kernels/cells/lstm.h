// The LSTM's gates. LstmCell has the equations.
#pragma once

#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {
namespace lstm {

enum Gate : std::uint8_t { kInput, kForget, kCandidate, kOutput };

/// From h U to the new c, which is the cell's memory, and to o * a(c). The peepholes are the unit
/// weights, for i, f and o.
struct Gates {
  static void finish(const Step& step, const Area& area, const float* sums, auto f) {
    const Block<4> block(step, area, sums);
    const bool has_peepholes = f.kHasOptions && step.finishing->unit_weights != nullptr;
    block.compute([&](auto at) {
      const auto gate = [&](Gate which, Index peephole, auto c) {
        const auto sum = block.total(at, which);
        return f.gate(f.clipped(has_peepholes ? fma(block.weight(at, peephole), c, sum) : sum));
      };
      const auto old_c = block.memory(at).get();
      const auto g = f.function(f.clipped(block.total(at, kCandidate)));
      const auto added = gate(kInput, 0, old_c) * g;
      const auto c = fma(gate(kForget, 1, old_c), old_c, added);
      block.memory(at).set(c);
      const auto o = gate(kOutput, 2, c);
      return o * f.function(c);
    });
  }
};

/// The product is the new h as it stands.
[[gnu::flatten]] inline void projection(const Step& step, const Area& area,
                                        const float* sums) noexcept {
  const Block<1> block(step, area, sums);
  block.compute([&](auto at) { return block.sum(at); });
}

}  // namespace lstm
}  // namespace
}  // namespace raggedrnn::kernels
