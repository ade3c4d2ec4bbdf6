// Small cells that take their steps side by side, as BraidJob describes.
#pragma once

#include <utility>

#include "kernels/cells/activations.h"
#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

/// Lane kUnit of each four, in all four.
template <int kUnit>
inline F32 splat_in_quads(F32 values) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(values, values, (kLane / kQuad * kQuad + kUnit)...);
  }(std::make_integer_sequence<int, kLanes>());
}

template <class Formula, int kVectors, bool kInQuads>
[[gnu::flatten]] void take_braided_steps(const void* erased, float* arena) noexcept {
  constexpr Index kStrips = Index{kVectors} * Formula::kGates;
  constexpr Index kWidth = Index{kVectors} * kLanes;
  const BraidJob job = *static_cast<const BraidJob*>(erased);
  Finishing finishing{};
  finishing.units = kWidth;
  Step step{};
  step.finishing = &finishing;
  step.input_sums = arena + job.input_sums;
  step.state = arena + job.outputs;
  step.memory = arena + job.memory;
  Index cell_of[kVectors];  // Where the cell begins that each vector is part of.
  unrolled<kVectors>([&](Index v) { cell_of[v] = (v - v % job.vectors_per_cell) * kLanes; });
  auto h = Bundle<kVectors>::of([&](Index v) { return load(step.state + v * kLanes); });

  for (int taken = 0; taken < job.steps; ++taken) {
    const float* row = job.weights;
    F32 sums[kStrips];
    unrolled<kStrips>([&](Index s) { sums[s] = load(row + s * kLanes); });
    const auto add = [&](auto operand_of) {
      row += kStrips * kLanes;
      unrolled<kStrips>([&](Index s) {
        sums[s] = fma(operand_of(s / Formula::kGates), load(row + s * kLanes), sums[s]);
      });
    };
    if constexpr (kInQuads) {
      [&]<int... kUnit>(std::integer_sequence<int, kUnit...>) {
        (add([&](Index v) { return splat_in_quads<kUnit>(h[v]); }), ...);
      }(std::make_integer_sequence<int, kQuad>());
    } else {
      for (int k = 0; k < job.units; ++k) {
        add([&](Index v) { return splat(step.state[cell_of[v] + k]); });
      }
    }

    alignas(kVectorBytes) float values[kStrips * kLanes];
    unrolled<kStrips>([&](Index s) { store(values + s * kLanes, sums[s]); });
    step.target = step.state + kWidth;
    const Block<Formula::kGates> block(step, {0, 1, 0, kStrips}, values);
    const Place<kVectors, false> all{0, 0};
    h = Formula::result(block, all, RarelyLarge{});
    block.target(all).set(h);
    step.state = step.target;
    step.input_sums += kStrips * kLanes;
  }
}

template <class Formula, int kVectors, bool kInQuads>
constexpr Kernel<BraidJob> braid_kernel() {
  if constexpr (kVectors * Formula::kGates + 2 <= kRegisters) {
    return {take_braided_steps<Formula, kVectors, kInQuads>};
  } else {
    return {};
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
