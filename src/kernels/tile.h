// The matrix product, one register tile at a time.
#pragma once

#include <type_traits>
#include <utility>

#include "kernels/table.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// A tile's rows and strips each need a pointer, and x86-64 has 15 registers for those.
constexpr int kMaxTileSide = 8;

/// What a matrix can expect to keep of the L2 cache.
constexpr Index kCachedBytes = Index{512} << 10;

constexpr Index kFetchAheadBytes = 1024;

/// A tile holds its sums, all vectors of its shorter side, and one of the longer side.
template <class Dot>
constexpr bool fits_registers(int rows, int strips) {
  return rows * strips + (rows < strips ? rows : strips) + 1 + Dot::kTemporaries <= kRegisters;
}

/// The longest other side, in multiples of `unit`, of a tile that has this side.
template <class Dot>
constexpr int longest_side(int side, int unit = 1) {
  int other = kMaxTileSide / unit * unit;
  while (other > 0 && !fits_registers<Dot>(side, other)) other -= unit;
  return other;
}

struct Tile {
  int first_row;
  int rows;
  int first_strip;
  int strips;
  int upcoming_strip;  ///< A tall tile fetches this one into L2 meanwhile.
};

template <class Dot>
constexpr bool kSumsCodes = !std::is_same_v<typename Dot::Sum, F32>;

/// Calls visit(i) for i < kCount, unrolled, so that arrays indexed by i stay in registers.
template <int kCount, class Visit>
[[gnu::always_inline]] inline void unrolled(Visit visit) {
#pragma GCC unroll 64
  for (int i = 0; i < kCount; ++i) visit(i);
}

/// out [kRows][kStrips vectors] = one tile of the product. Every shape adds the terms of a sum in
/// the same order, so a row's bits do not depend on the tile that it falls in.
template <class Dot, int kRows, int kStrips>
[[gnu::flatten]] void multiply(const Product& product, const Tile& tile, float* out,
                               Index out_stride) noexcept {
  const Operands& operands = product.operands;
  const Weights& weights = *product.weights;
  const Index column = Index{tile.first_strip} * kLanes;
  const typename Dot::Operand* row[kRows];
  const typename Dot::Weight* strip[kStrips];
  typename Dot::Sum sum[kRows][kStrips];

  unrolled<kRows>([&](Index r) {
    row[r] = reinterpret_cast<const typename Dot::Operand*>(operands.rows + (tile.first_row + r) *
                                                                                operands.row_bytes);
  });
  unrolled<kStrips>([&](Index s) {
    strip[s] = reinterpret_cast<const typename Dot::Weight*>(
        weights.strips + (tile.first_strip + s) * weights.strip_bytes);
    if constexpr (kSumsCodes<Dot>) {
      unrolled<kRows>([&](int r) { sum[r][s] = load<U32>(weights.starts + column + s * kLanes); });
    } else {
      unrolled<kRows>([&](int r) { sum[r][s] = load(weights.bias + column + s * kLanes); });
    }
  });

  const auto add_part = [&](Index k, int part) {
    unrolled<kRows * kStrips>([&](int i) {
      // The shorter side varies fastest, so that the longer side's vectors are short-lived.
      const int r = kRows < kStrips ? i % kRows : i / kStrips;
      const int s = kRows < kStrips ? i / kRows : i % kStrips;
      sum[r][s] = Dot::add(sum[r][s], row[r] + k, strip[s] + k * kLanes, part);
    });
  };
  const Index depth = Index{weights.groups} * Dot::kGroup;
  const auto* upcoming = reinterpret_cast<const typename Dot::Weight*>(
      weights.strips + tile.upcoming_strip * weights.strip_bytes);
  Index k = 0;
  do {
    if constexpr (kRows > kStrips) __builtin_prefetch(upcoming + k * kLanes, 0, 2);
    if constexpr (kRows > 2 && kRows <= kStrips) {
      // A wide tile reads each weight once. With fewer rows there is no load slot to spare.
      constexpr Index kAhead = kFetchAheadBytes / Index{sizeof(typename Dot::Weight)};
      unrolled<kStrips>([&](int s) { __builtin_prefetch(strip[s] + k * kLanes + kAhead); });
    }
    add_part(k, 0);
    if constexpr (Dot::kParts == 2) {
      asm volatile(""
                   :
                   :
                   : "memory");  // Loads the weights again: no register is free to keep them.
      add_part(k, 1);
    }
    k += Dot::kGroup;
  } while (k < depth);

  if constexpr (kSumsCodes<Dot>) {
    const float* scales = weights.scales + column;
    const float* bias = weights.bias + column;
    const float* ranges = operands.ranges + tile.first_row;
    unrolled<kRows>([&](Index r) {
      const F32 range = splat(ranges[r]);
      unrolled<kStrips>([&](Index s) {
        const F32 total = __builtin_convertvector(as<I32>(sum[r][s]), F32);
        store(out + r * out_stride + s * kLanes,
              fma(total, range * load(scales + s * kLanes), load(bias + s * kLanes)));
      });
    });
  } else {
    unrolled<kRows>([&](Index r) {
      unrolled<kStrips>([&](Index s) { store(out + r * out_stride + s * kLanes, sum[r][s]); });
    });
  }
}

using Multiply = void (*)(const Product&, const Tile&, float*, Index) noexcept;

/// Every tile shape that fits the registers, at [(rows - 1) * kMaxTileSide + strips - 1].
template <class Dot, class = std::make_integer_sequence<int, kMaxTileSide * kMaxTileSide>>
struct Shapes;

template <class Dot, int... kIndex>
struct Shapes<Dot, std::integer_sequence<int, kIndex...>> {
  template <int kRows, int kStrips>
  static constexpr Multiply shape() {
    if constexpr (fits_registers<Dot>(kRows, kStrips)) {
      return multiply<Dot, kRows, kStrips>;
    } else {
      return nullptr;
    }
  }
  static constexpr Multiply kAll[] = {
      shape<kIndex / kMaxTileSide + 1, kIndex % kMaxTileSide + 1>()...};
};

template <class Dot>
inline void multiply(const Product& product, const Tile& tile, float* out, Index out_stride) {
  Shapes<Dot>::kAll[(tile.rows - 1) * kMaxTileSide + tile.strips - 1](product, tile, out,
                                                                      out_stride);
}

/// The next piece of at most `most`. The last two pieces are even, since a sliver would have too
/// few sums in flight to hide the latency of a multiply-add.
inline int next_piece(int remaining, int most) {
  if (remaining <= most) return remaining;
  return remaining < 2 * most ? (remaining + 1) / 2 : most;
}

/// The largest tiles whose strips come in multiples of kUnit. They are at least two strips wide, or
/// every multiply-add would need a load of its own.
template <class Dot, int kUnit>
struct TileLimits {
  constexpr TileLimits() {
    for (int r = 1; r <= rows; ++r) units_by_rows[r] = longest_side<Dot>(r, kUnit) / kUnit;
  }
  int rows = longest_side<Dot>(kUnit > 2 ? kUnit : 2);
  int units_by_rows[kMaxTileSide + 1] = {};
};

/// Covers a product with tiles. The fewer the rows, the wider the tiles. All rows pass over some
/// strips before the next strips are read.
template <class Dot, int kUnit, class Visit>
inline void for_each_tile(const Product& product, Visit visit) {
  static constexpr TileLimits<Dot, kUnit> kMost;
  const int most_units = kMost.units_by_rows[next_piece(product.rows, kMost.rows)];
  const Weights& weights = *product.weights;
  const int units = weights.strip_count / kUnit;
  // Each tile fetches one of the strips that come next, so that memory works while it does. That
  // gains 10 % on weights beyond L2, and loses 5 % on those within it.
  const bool uncached = weights.strip_count * weights.strip_bytes > kCachedBytes;
  const int fetched_strips = uncached ? most_units * kUnit : 0;
  for (int done = 0; done < units;) {
    const int width = next_piece(units - done, most_units);
    const int first_unit = product.mirrored ? units - done - width : done;
    const int first_strip = first_unit * kUnit;
    const int strips = width * kUnit;
    for (int row = 0, ahead = 0; row < product.rows; ++ahead) {
      const int rows = next_piece(product.rows - row, kMost.rows);
      const int upcoming =
          product.mirrored ? first_strip - 1 - ahead : first_strip + strips + ahead;
      const bool fetch = ahead < fetched_strips && upcoming >= 0 && upcoming < weights.strip_count;
      visit(Tile{row, rows, first_strip, strips, fetch ? upcoming : first_strip});
      row += rows;
    }
    done += width;
  }
}

template <class Dot>
void project(const Product& product, float* out, Index out_stride) noexcept {
  for_each_tile<Dot, 1>(product, [&](const Tile& tile) {
    float* corner = out + tile.first_row * out_stride + Index{tile.first_strip} * kLanes;
    multiply<Dot>(product, tile, corner, out_stride);
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
