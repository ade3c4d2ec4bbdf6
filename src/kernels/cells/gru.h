// The GRU's gates. GruCell has the equations.
#pragma once

#include "kernels/cells/block.h"
#include "kernels/table.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {
namespace gru {

enum Gate : std::uint8_t { kUpdate, kReset, kCandidate };

/// z * h + (1 - z) * g(candidate).
template <class V>
inline V blend(V z, V h, V candidate, bool is_relu) {
  const V c = is_relu ? relu(candidate) : tanh(candidate);
  return fma(V::all(1) - z, c, z * h);
}

/// From h (Uz | Ur | Uc) + d to the new h.
[[gnu::flatten]] inline void reset_after(const Step& step, const Area& area,
                                         const float* sums) noexcept {
  const Block<3> block(step, area, sums);
  const bool is_relu = step.finishing->activations.relu;
  block.compute([&](auto at) {
    const auto r = sigmoid(block.input(at, kReset).get() + block.sum(at, kReset));
    const auto candidate = fma(r, block.sum(at, kCandidate), block.input(at, kCandidate).get());
    const auto z = sigmoid(block.input(at, kUpdate).get() + block.sum(at, kUpdate));
    return blend(z, block.h(at), candidate, is_relu);
  });
}

/// With the reset before, first from h (Uz | Ur) + d to r * h. z replaces its own input sum.
[[gnu::flatten]] inline void gates(const Step& step, const Area& area, const float* sums) noexcept {
  const Block<2> block(step, area, sums);
  block.compute([&](auto at) {
    const auto z = block.input(at, kUpdate);
    const auto r = sigmoid(block.input(at, kReset).get() + block.sum(at, kReset));
    z.set(sigmoid(z.get() + block.sum(at, kUpdate)));
    return r * block.h(at);
  });
}

/// Then from (r * h) Uc + dc to the new h.
[[gnu::flatten]] inline void candidate(const Step& step, const Area& area,
                                       const float* sums) noexcept {
  const Block<1> block(step, area, sums);
  const bool is_relu = step.finishing->activations.relu;
  block.compute([&](auto at) {
    return blend(block.input(at, kUpdate).get(), block.h(at),
                 block.input(at, kCandidate).get() + block.sum(at), is_relu);
  });
}

}  // namespace gru
}  // namespace
}  // namespace raggedrnn::kernels
