// Rows of f32 values to the operands of a product.
#pragma once

#include "kernels/table.h"
#include "kernels/tile.h"
#include "simd/convert.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

/// max(least, |values|). Magnitudes are compared as integers, which puts NaN above all others, so
/// that a row's range carries a NaN that its codes cannot.
inline float range_of(const float* values, int width, float least) {
  const auto larger = [](I32 a, I32 b) { return a > b ? a : b; };
  I32 most = as<I32>(splat(least));
  for_each_vector(width, [&](Index k, Index remaining) {
    most = larger(most, as<I32>(load_up_to(values + k, remaining)) & 0x7FFFFFFF);
  });
  return as<F32>(fold_lanes(most, larger))[0];
}

/// Stores one row of operands. values(k, remaining) gives the vector at k, with zeros past the end.
template <class Dot, class Values>
inline void encode_row(Values values, int width, const Operands& to, Index row) {
  auto* operands = reinterpret_cast<typename Dot::Operand*>(to.rows + row * to.row_bytes);
  if constexpr (kSumsCodes<Dot>) {
    // Adding 1.5 * 2^23 leaves the nearest integer in the low bits, in two's complement. The
    // multiplication is not fused with it, so that every ISA decides ties alike.
    const F32 rounder = splat(0x1.8p23F + Dot::kZeroCode);
    const F32 scale = splat(kLargestCode / to.ranges[row]);
    for_each_vector(width, [&](Index k, Index remaining) {
      Dot::encode(operands + k, as<U32>(values(k, remaining) * scale + rounder));
    });
  } else {
    for_each_vector(
        width, [&](Index k, Index remaining) { Dot::encode(operands + k, values(k, remaining)); });
  }
}

template <class Dot>
[[gnu::flatten]] void encode(Rows<const float> from, int rows, int width,
                             const Operands& to) noexcept {
  if constexpr (kSumsCodes<Dot>) {
    for (Index row = 0; row < rows; ++row) {
      to.ranges[row] = range_of(from.base + from.offsets[row], width, to.least_range);
    }
  }
  for (Index row = 0; row < rows; ++row) {
    const float* x = from.base + from.offsets[row];
    encode_row<Dot>([x](Index k, Index remaining) { return load_up_to(x + k, remaining); }, width,
                    to, row);
  }
}

template <class Dot>
[[gnu::flatten]] void encode_reset_state(const Step& step, int rows, const Operands& to) noexcept {
  for (Index row = 0; row < rows; ++row) {
    const float* r = step.projected + row * step.projected_stride + whole_vectors(step.hidden);
    const float* h = step.state + row * step.state_stride;
    const auto product = [r, h](Index k, Index remaining) {
      return load_up_to(r + k, remaining) * load_up_to(h + k, remaining);
    };
    encode_row<Dot>(product, step.hidden, to, row);
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
