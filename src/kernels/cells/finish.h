// Turns a cell's formula into the functions that finish its sweeps.
//
// A Formula has kGates, the gates of its sweep, and result(block, place, activations), which gives
// the sweep's results at one place of a Block.
#pragma once

#include "kernels/cells/activations.h"
#include "kernels/cells/block.h"
#include "kernels/cells/braid.h"
#include "kernels/cells/lone.h"
#include "kernels/cells/side_by_side.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

template <class Formula, class Policy>
[[gnu::flatten, gnu::noinline]] void finish_with(const Step& step, const Area& area,
                                                 const float* sums, Policy activations) noexcept {
  const Block<Formula::kGates> block(step, area, sums);
  block.compute([&](auto at) { return Formula::result(block, at, activations); });
}

template <class Formula>
void finish(const Step& step, const Area& area, const float* sums) noexcept {
  const Finishing& finishing = *step.finishing;
  if (!finishing.is_usual) {
    return finish_with<Formula>(step, area, sums, AnyActivations{finishing.activations});
  }
  if (finishing.finish_side_by_side == nullptr || area.rows < kSideBySideRows) {
    return finish_with<Formula>(step, area, sums, SigmoidAndTanh{});
  }
  const int whole = area.rows / kSideBySideRows * kSideBySideRows;
  finishing.finish_side_by_side(step, {area.first_row, whole, 0, area.strips}, sums);
  if (whole == area.rows) return;
  finish_with<Formula>(step, {area.first_row + whole, area.rows - whole, 0, area.strips},
                       sums + Index{whole} * area.strips * kLanes, SigmoidAndTanh{});
}

template <class Formula>
constexpr SweepKernels kSweepKernels = {
    .any = finish<Formula>,
    .of_8_units = side_by_side_kernel<Formula, 8>(),
    .of_4_units = side_by_side_kernel<Formula, 4>(),
    .lone = {},
    .braids = {},
};

/// For a formula that can be the whole of a step.
template <class Formula>
constexpr SweepKernels kStepKernels = [] {
  SweepKernels kernels = kSweepKernels<Formula>;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((kernels.lone[kIndex] = lone_kernels<Formula, kIndex + 1>()), ...);
  }(std::make_integer_sequence<int, kMostLoneVectors>());
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((kernels.braids.in_vectors[kIndex] = braid_kernel<Formula, kIndex + 1, false>()), ...);
    ((kernels.braids.in_quads[kIndex] = braid_kernel<Formula, kIndex + 1, true>()), ...);
  }(std::make_integer_sequence<int, kMostBraidVectors>());
  return kernels;
}();

}  // namespace
}  // namespace raggedrnn::kernels
