// Many steps of one sequence through a small cell, as for audio.
//
// Each step waits for the one before, so its time is the length of one chain of instructions. Here
// the product and the usual formula meet in one loop, and the sums never leave the registers. They
// are added in the order of a tile, so the bits are the same.
#pragma once

#include "kernels/cells/activations.h"
#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

template <class Formula, int kVectors>
[[gnu::flatten]] void take_lone_steps(const float* weights, bool rounds_to_bf16, const Step& first,
                                      int count) noexcept {
  constexpr Index kStrips = Index{kVectors} * Formula::kGates;
  const Finishing finishing = *first.finishing;
  Step step = first;
  step.finishing = &finishing;
  step.target = step.state;
  alignas(kVectorBytes) float operands[kVectors * kLanes];
  F32 newest;
  const auto set_operands = [&](Bundle<kVectors> h) {
    if (rounds_to_bf16) h = Bundle<kVectors>::of([&](int i) { return round_to_bf16(h[i]); });
    unrolled<kVectors>([&](Index i) { store(operands + i * kLanes, h[i]); });
    newest = h[0];
  };
  set_operands(Bundle<kVectors>::of([&](Index i) { return load(step.state + i * kLanes); }));

  for (int taken = 0; taken < count; ++taken) {
    const float* row = weights;
    F32 sums[kStrips];
    unrolled<kStrips>([&](Index s) { sums[s] = load(row + s * kLanes); });
    const auto add = [&](F32 h) {
      row += kStrips * kLanes;
      unrolled<kStrips>([&](Index s) { sums[s] = fma(h, load(row + s * kLanes), sums[s]); });
    };
    // The first terms come from a register, while the state is on its way through memory.
    add(splat(newest[0]));
    if (finishing.units > 1) add(splat(newest[1]));
#pragma GCC unroll 4
    for (int k = 2; k < finishing.units; ++k) add(splat(operands[k]));

    alignas(kVectorBytes) float values[kStrips * kLanes];
    unrolled<kStrips>([&](Index s) { store(values + s * kLanes, sums[s]); });
    const Block<Formula::kGates> block(step, {0, 1, 0, kStrips}, values);
    const Place<kVectors, false> all{0, 0};
    const auto h = Formula::result(block, all, RarelyLarge{});
    set_operands(h);
    block.target(all).set(h);
    block.write_output(0, 1);
    step.input_sums += step.input_stride;
    ++step.output.offsets;
  }
}

template <class Formula, int kVectors>
constexpr LoneSteps lone_steps() {
  if constexpr (kVectors * Formula::kGates + 2 <= kRegisters) {
    return take_lone_steps<Formula, kVectors>;
  } else {
    return nullptr;
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
