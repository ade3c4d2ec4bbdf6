// The GRU's gates. GruCell has the equations.
#pragma once

#include "kernels/cells/block.h"

namespace raggedrnn::kernels {
namespace {
namespace gru {

enum Gate : std::uint8_t { kUpdate, kReset, kCandidate };

/// z * h + (1 - z) * c. A decaying h would otherwise stay at the least subnormal, which is slow.
template <class V>
inline V blend(V z, V h, V c) {
  return fma(V::all(1) - z, c, flushed(z * h));
}

/// From h (Uz | Ur | Uc) + d to the new h.
struct ResetAfter {
  static constexpr int kGates = 3;

  static auto result(const auto& block, auto at, auto f) {
    const auto r = f.gate(block.total(at, kReset));
    const auto candidate = fma(r, block.sum(at, kCandidate), block.input(at, kCandidate).get());
    const auto z = f.gate(block.total(at, kUpdate));
    return blend(z, block.h(at), f.function(candidate));
  }
};

/// With the reset before, first from h (Uz | Ur) + d to r * h. z replaces its own input sum.
struct Gates {
  static constexpr int kGates = 2;

  static auto result(const auto& block, auto at, auto f) {
    const auto r = f.gate(block.total(at, kReset));
    block.input(at, kUpdate).set(f.gate(block.total(at, kUpdate)));
    return r * block.h(at);
  }
};

/// Then from (r * h) Uc + dc to the new h.
struct Candidate {
  static constexpr int kGates = 1;

  static auto result(const auto& block, auto at, auto f) {
    const auto c = f.function(block.input(at, kCandidate).get() + block.sum(at));
    return blend(block.input(at, kUpdate).get(), block.h(at), c);
  }
};

}  // namespace gru
}  // namespace
}  // namespace raggedrnn::kernels
