// Reductions, and the depthwise convolution, which is one with weights.
#pragma once

#include "kernels/program/map.h"
#include "kernels/program/tiles.h"

namespace raggedrnn::kernels {
namespace {

/// A way to reduce has a neutral value, and can add a term to a total, join two totals, and finish
/// one.
struct Summing {
  static constexpr float kNeutral = 0;
  static F32 add(F32 total, F32 term) { return total + term; }
  static F32 join(F32 a, F32 b) { return a + b; }
  static F32 finish(F32 total, float divisor) { return total / divisor; }
};

struct SummingSquares : Summing {
  static F32 add(F32 total, F32 term) { return fma(term, term, total); }
};

struct Maximizing {
  static constexpr float kNeutral = -kInfinity;
  static F32 add(F32 total, F32 term) { return formula::maximum(total, term); }
  static F32 join(F32 a, F32 b) { return formula::maximum(a, b); }
  static F32 finish(F32 total, float /*divisor*/) { return total; }
};

/// add(total, term, t) takes in term t, and write(store) passes store a way to finish a total.
template <class Add, class Write>
inline void combine_taps(const TapJob& job, float* arena, F32 start, Add add, Write write) {
  const Address* tape = job.tape;
  for (int tiles = job.tiles; tiles > 0; --tiles, tape += kTapResults) {
    F32 totals[kTapResults];
    unrolled<kTapResults>([&](int i) { totals[i] = start; });
    for (Index t = 0; t < job.terms; ++t, tape += kTapResults) {
      unrolled<kTapResults>([&](int i) { totals[i] = add(totals[i], load(arena + tape[i]), t); });
    }
    write([&](auto finish) {
      unrolled<kTapResults>(
          [&](int i) { store_up_to(arena + tape[i], finish(totals[i], 0), job.lanes); });
    });
  }
}

[[gnu::flatten]] inline void weighted_sum(const void* erased, float* arena) noexcept {
  const TapJob job = *static_cast<const TapJob*>(erased);
  combine_taps(
      job, arena, load(job.weights),
      [&](F32 sum, F32 term, Index t) {
        return fma(term, load(job.weights + (t + 1) * kLanes), sum);
      },
      [&](auto store) { with_rectifier(job.rectifier, job.slopes, store); });
}

template <class Way>
[[gnu::flatten]] void reduce_across_rows(const void* erased, float* arena) noexcept {
  const TapJob job = *static_cast<const TapJob*>(erased);
  combine_taps(
      job, arena, splat(Way::kNeutral),
      [](F32 total, F32 term, Index) { return Way::add(total, term); },
      [&](auto store) {
        store([&](F32 total, Index) { return Way::finish(total, job.divisor); });
      });
}

template <class Way>
[[gnu::flatten]] void reduce_along_rows(const void* erased, float* arena) noexcept {
  constexpr Index kChains = 4;
  const FoldJob job = *static_cast<const FoldJob*>(erased);
  const F32 neutral = splat(Way::kNeutral);
  for (int row = 0; row < job.count; ++row) {
    const float* x = arena + job.rows[row];
    F32 total = neutral;
    Index i = 0;
    if (job.width >= kChains * kLanes) {
      F32 totals[kChains] = {neutral, neutral, neutral, neutral};
      for (; i + kChains * kLanes <= job.width; i += kChains * kLanes) {
        unrolled<kChains>(
            [&](Index n) { totals[n] = Way::add(totals[n], load(x + i + n * kLanes)); });
      }
      total = Way::join(Way::join(totals[0], totals[1]), Way::join(totals[2], totals[3]));
    }
    for_each_vector(job.width - i, [&](Index k, Index remaining) {
      total = Way::add(total, keep_first(load(x + i + k), remaining, neutral));
    });
    arena[job.results + row] = Way::finish(fold_lanes(total, Way::join), job.divisor)[0];
  }
}

template <class Way>
constexpr ReduceKernels kReduceKernels = {{reduce_across_rows<Way>}, {reduce_along_rows<Way>}};

}  // namespace
}  // namespace raggedrnn::kernels
