// The GRU cell: what becomes of each block of the recurrent product.
#pragma once

#include "kernels/block.h"
#include "kernels/table.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {

enum Gate : std::uint8_t { kUpdate, kReset, kCandidate, kGates };

/// h = z * h + (1 - z) * g(candidate).
template <class V>
inline void update(auto h, V z, V candidate, bool is_relu) {
  const V c = is_relu ? relu(candidate) : tanh(candidate);
  h.set(fma(V::all(1) - z, c, z * h.get()));
}

[[gnu::flatten, gnu::noinline]] inline void finish_reset_after(const Step& step, const Area& area,
                                                               const float* sums) noexcept {
  const Block<kGates> block(step, area, sums);
  block.update_all([&](auto at) {
    const auto r = sigmoid(block.projected(at, kReset).get() + block.sum(at, kReset));
    const auto candidate = fma(r, block.sum(at, kCandidate), block.projected(at, kCandidate).get());
    const auto z = sigmoid(block.projected(at, kUpdate).get() + block.sum(at, kUpdate));
    update(block.state(at), z, candidate, step.relu);
  });
}

/// The strips of z run on into those of r, as do the projections that the gates replace.
[[gnu::flatten, gnu::noinline]] inline void finish_gates(const Step& step, const Area& area,
                                                         const float* sums) noexcept {
  const Block<1> block(step, area, sums);
  block.for_each(
      [&](auto at) {
        const auto gate = block.projected(at, kUpdate);
        gate.set(sigmoid(gate.get() + block.sum(at)));
      },
      [](Index, int) {});
}

[[gnu::flatten, gnu::noinline]] inline void finish_candidate(const Step& step, const Area& area,
                                                             const float* sums) noexcept {
  const Block<1> block(step, area, sums);
  block.update_all([&](auto at) {
    update(block.state(at), block.projected(at, kUpdate).get(),
           block.projected(at, kCandidate).get() + block.sum(at), step.relu);
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
