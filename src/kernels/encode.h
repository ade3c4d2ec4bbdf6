// Rows of f32 values to the operands of a product.
#pragma once

#include "kernels/grid.h"
#include "kernels/table.h"
#include "kernels/tile.h"
#include "simd/convert.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

inline I32 larger(I32 a, I32 b) { return a > b ? a : b; }

/// max(least, |values|), or NaN if one is. A row's range thus carries a NaN that its codes cannot.
template <class Values>
inline float largest_of(Values values, int width, float least) {
  I32 most = as<I32>(splat(least));
  for_each_vector(width, [&](Index k, Index remaining) {
    most = larger(most, magnitude_bits(values(k, remaining)));
  });
  return as<F32>(fold_lanes(most, larger))[0];
}

/// The least range for which no int16 code is too large, and the row of them not too long.
template <class Values>
inline float int16_range_of(Values values, int width, float least) {
  constexpr float kPerLargest = float{kRangeCode} / kLargestInt16Code;
  constexpr float kPerLength = float{kRangeCode} / kLongestInt16Line;
  constexpr float kHuge = 0x1p50F;  // Beyond it, a sum of squares could overflow.
  constexpr float kShrink = 0x1p-80F;
  const auto range_of_scaled = [&](auto scaled, float& largest) {
    F32 newer{};
    F32 older{};  // Two sums of squares halve the latency.
    const auto add_square = [&](Index k, Index remaining) {
      const F32 x = scaled(k, remaining);
      const F32 sum = fma(x, x, older);
      older = newer;
      newer = sum;
      return x;
    };
    largest = largest_of(add_square, width, least);
    const F32 squares = fold_lanes(older + newer, [](F32 a, F32 b) { return a + b; });
    return at_least(splat(largest * kPerLargest), square_root(squares) * kPerLength)[0];
  };
  float largest = 0;
  const float range = range_of_scaled(values, largest);
  if (!(largest > kHuge)) return range;
  const auto shrunk = [&](Index k, Index remaining) { return values(k, remaining) * kShrink; };
  return range_of_scaled(shrunk, largest) / kShrink;
}

template <class Dot, class Values>
inline float range_of(Values values, int width, float least) {
  if constexpr (sizeof(typename Dot::Weight) == 2) {
    return int16_range_of(values, width, least);
  } else if constexpr (Dot::kLimitsOperandPairs) {
    const auto with_pairs = [&](Index k, Index remaining) {
      const F32 x = values(k, remaining);
      return as<F32>(larger(magnitude_bits(x), magnitude_bits(x - partners<1>(x))));
    };
    return largest_of(with_pairs, width, least);
  } else {
    return largest_of(values, width, least);
  }
}

/// Stores rows of operands. row_of(row)(k, remaining) gives the vector at k, with zeros past the
/// end. For codes the rows' ranges are already in place.
template <class Dot, class RowOf>
inline void store_operands(RowOf row_of, Index rows, int width, const Operands& to) {
  const auto store_rows = [&, first = to.rows, row_bytes = to.row_bytes](auto converter_of) {
    for (Index row = 0; row < rows; ++row) {
      auto* operands = reinterpret_cast<typename Dot::Operand*>(first + row * row_bytes);
      const auto values = row_of(row);
      const auto convert = converter_of(row);
      U32 total{};
      for_each_vector(width, [&](Index k, Index remaining) {
        const auto converted = convert(values(k, remaining));
        Dot::encode(operands + k, converted);
        total += as<U32>(converted) - as<U32>(splat(kRounder));
      });
      if constexpr (Dot::kZeroWeight != 0) {
        total *= as<U32>(alternating(-Dot::kZeroWeight, 1 - Dot::kZeroWeight));
        to.starts[row] = as<I32>(fold_lanes(total, [](U32 a, U32 b) { return a + b; }))[0];
      }
    }
  };
  if constexpr (!kSumsCodes<Dot>) {
    store_rows([](Index) { return [](F32 x) { return x; }; });
  } else if (const Grid grid = to.grid; grid.scale != 0) {
    store_rows([grid](Index) {
      return [grid](F32 x) {
        return as<U32>(position_on(grid, x) + (kRounder + Dot::kZeroCode - 128));
      };
    });
  } else {
    // The multiplication is not fused, so that every ISA decides ties alike.
    store_rows([ranges = to.ranges](Index row) {
      const float scale = kRangeCode / ranges[row];
      const F32 scales = Dot::kLimitsOperandPairs ? alternating(scale, -scale) : splat(scale);
      return [scales](F32 x) { return as<U32>(x * scales + (kRounder + Dot::kZeroCode)); };
    });
  }
}

template <class Dot, class T>
inline void encode_rows(const T* base, const Index* offsets, int rows, int width,
                        const Operands& to, bool has_ranges) {
  const auto row_of = [=](Index row) {
    return [x = base + offsets[row]](Index k, Index remaining) {
      return load_up_to(x + k, remaining);
    };
  };
  if constexpr (kSumsCodes<Dot>) {
    for (Index row = 0; row < rows && !has_ranges; ++row) {
      to.ranges[row] = to.grid.scale != 0 ? 1 : range_of<Dot>(row_of(row), width, to.least_range);
    }
  }
  store_operands<Dot>(row_of, rows, width, to);
}

template <class Dot>
[[gnu::flatten]] void encode(const Rows<const void>& from, int rows, int width, const Operands& to,
                             bool has_ranges) noexcept {
  if (from.is_bf16) {
    encode_rows<Dot>(static_cast<const Bf16Bits*>(from.base), from.offsets, rows, width, to,
                     has_ranges);
  } else {
    encode_rows<Dot>(static_cast<const float*>(from.base), from.offsets, rows, width, to,
                     has_ranges);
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
