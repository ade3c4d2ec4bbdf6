// Rows of f32 values to the operands of a product.
#pragma once

#include "kernels/grid.h"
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
  const auto store_each = [&](auto convert) {
    for_each_vector(width, [&](Index k, Index remaining) {
      Dot::encode(operands + k, convert(values(k, remaining)));
    });
  };
  if constexpr (!kSumsCodes<Dot>) {
    store_each([](F32 x) { return x; });
  } else if (const Grid grid = to.grid; grid.scale != 0) {
    store_each([grid](F32 x) {
      return as<U32>(position_on(grid, x) + (kRounder + Dot::kZeroCode - 128));
    });
  } else {
    // The multiplication is not fused, so that every ISA decides ties alike.
    const float scale = kLargestCode / to.ranges[row];
    store_each([scale](F32 x) { return as<U32>(x * scale + (kRounder + Dot::kZeroCode)); });
  }
}

template <class Dot>
[[gnu::flatten]] void encode(Rows<const float> from, int rows, int width,
                             const Operands& to) noexcept {
  if constexpr (kSumsCodes<Dot>) {
    for (Index row = 0; row < rows; ++row) {
      to.ranges[row] =
          to.grid.scale != 0 ? 1 : range_of(from.base + from.offsets[row], width, to.least_range);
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

template <class Dot>
void round_in_place(float* values, Index count, Grid grid) noexcept {
  for (Index i = 0; i < count; i += kLanes) {
    const F32 x = load(values + i);
    store(values + i, kSumsCodes<Dot> ? round_to(grid, x) : round_to_bf16(x));
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
