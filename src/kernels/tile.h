// The matrix product, one register tile at a time.
#pragma once

#include <utility>

#include "kernels/table.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// A tile's rows and strips each need a pointer, and x86-64 has 15 registers for those.
constexpr int kMaxTileSide = 8;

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
};

/// out [kRows][kStrips vectors] = one tile of the product. Every shape adds the terms of a sum in
/// the same order, so a row's bits do not depend on the tile that it falls in.
template <class Dot, int kRows, int kStrips>
void multiply(const Product& product, const Tile& tile, float* out, Index out_stride) noexcept {
  const Weights& weights = *product.weights;
  const typename Dot::Operand* row[kRows];
  const typename Dot::Weight* strip[kStrips];
  F32 sum[kRows][kStrips];

#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
    row[r] = reinterpret_cast<const typename Dot::Operand*>(
        product.operands.rows + (tile.first_row + r) * product.operands.row_bytes);
  }
#pragma GCC unroll 8
  for (int s = 0; s < kStrips; ++s) {
    strip[s] = reinterpret_cast<const typename Dot::Weight*>(
        weights.strips + (tile.first_strip + s) * weights.strip_bytes);
    const F32 bias = load(weights.bias + Index{tile.first_strip + s} * kLanes);
#pragma GCC unroll 8
    for (int r = 0; r < kRows; ++r) sum[r][s] = bias;
  }

  const Index depth = Index{weights.groups} * Dot::kGroup;
  Index k = 0;
  do {
#pragma GCC unroll 64
    for (int i = 0; i < kRows * kStrips; ++i) {
      // The shorter side varies fastest, so that the longer side's vectors are short-lived.
      const int r = kRows < kStrips ? i % kRows : i / kStrips;
      const int s = kRows < kStrips ? i / kRows : i % kStrips;
      sum[r][s] =
          Dot::add(sum[r][s], Dot::operand(row[r] + k), Dot::weights(strip[s] + k * kLanes));
    }
    k += Dot::kGroup;
  } while (k < depth);

#pragma GCC unroll 8
  for (int r = 0; r < kRows; ++r) {
#pragma GCC unroll 8
    for (int s = 0; s < kStrips; ++s) store(out + r * out_stride + Index{s} * kLanes, sum[r][s]);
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
  const int units = product.weights->strip_count / kUnit;
  for (int done = 0; done < units;) {
    const int width = next_piece(units - done, most_units);
    const int first_unit = product.mirrored ? units - done - width : done;
    for (int row = 0; row < product.rows;) {
      const int rows = next_piece(product.rows - row, kMost.rows);
      visit(Tile{row, rows, first_unit * kUnit, width * kUnit});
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
