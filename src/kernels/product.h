// The matrix product: which tile shapes there are, and how they cover it.
#pragma once

#include <utility>

#include "kernels/table.h"
#include "kernels/tile.h"

namespace raggedrnn::kernels {
namespace {

/// Each row and strip of a tile needs a general register, and x86-64 has 15.
constexpr int kMaxTileSide = 8;

/// The longest other side, in multiples of `unit`, of a tile that has this side. A tile holds its
/// sums, all vectors of its shorter side, and one of the longer side.
template <class Dot>
constexpr int longest_side(int side, int unit = 1) {
  int other = kMaxTileSide / unit * unit;
  while (side * other + (side < other ? side : other) + 1 + Dot::kTemporaries > kRegisters) {
    other -= unit;
  }
  return other;
}

/// The largest tiles whose strips come in multiples of kUnit. They are three strips wide, or two if
/// that holds more sums. With one, every multiply-add would need a load of its own.
template <class Dot, int kUnit>
struct TileLimits {
  constexpr TileLimits() {
    if (kUnit == 1 && 2 * longest_side<Dot>(2) > 3 * rows) rows = longest_side<Dot>(2);
    for (int r = 1; r <= rows; ++r) units_by_rows[r] = longest_side<Dot>(r, kUnit) / kUnit;
  }
  int rows = longest_side<Dot>(3);
  int units_by_rows[kMaxTileSide + 1] = {};
};

template <class Dot, int kUnit>
constexpr TileLimits<Dot, kUnit> kTileLimits;

/// The kernel of every shape within those limits.
template <class Dot, class = std::make_integer_sequence<int, kMaxTileSide * kMaxTileSide>>
class Shapes;

template <class Dot, int... kIndex>
class Shapes<Dot, std::integer_sequence<int, kIndex...>> {
  using Multiply = void (*)(const Product&, const Column&) noexcept;

  template <int kRows, int kStrips>
  static constexpr Multiply shape() {
    if constexpr (kStrips <= kTileLimits<Dot, 1>.units_by_rows[kRows]) {
      return multiply<Dot, kRows, kStrips>;
    } else {
      return nullptr;
    }
  }
  static constexpr Multiply kAll[] = {
      shape<kIndex / kMaxTileSide + 1, kIndex % kMaxTileSide + 1>()...};

 public:
  static Multiply of(int rows, int strips) { return kAll[(rows - 1) * kMaxTileSide + strips - 1]; }
};

/// Rows cut into tiles whose heights differ by one at most. A sliver would have too few sums in
/// flight to hide the latency of a multiply-add.
template <class Dot, int kUnit>
struct RowTiles {
  constexpr explicit RowTiles(int rows)
      : count((rows - 1) / kTileLimits<Dot, kUnit>.rows + 1),
        height(count == 1 ? rows : (rows - 1) / count + 1),
        shorter(count * height - rows) {}

  /// The fewer the rows, the wider the tiles.
  constexpr int most_units() const { return kTileLimits<Dot, kUnit>.units_by_rows[height]; }

  int count;
  int height;
  int shorter;  ///< This many, at the end, have a row less.
};

/// Calls visit(first, count) for pieces of at most `most` that cover `total`, from the last if
/// mirrored. The final two pieces are even.
template <class Visit>
inline void for_each_piece(int total, int most, bool mirrored, Visit visit) {
  for (int left = total, count = 0; left > 0; left -= count) {
    count = left <= most ? left : left < 2 * most ? (left + 1) / 2 : most;
    visit(mirrored ? left - count : total - left, count);
  }
}

/// Has a column of `tiles` fetch the strips that come after its own, evenly over its whole time, so
/// that memory works while it does. That gains up to 20 %.
inline void fetch_next_strips(const Product& product, int strips, int tiles, Column& column) {
  const Weights& weights = *product.weights;
  const Index next = column.first_strip + (product.mirrored ? -strips : strips);
  if (next < 0 || next + strips > weights.strip_count) return;
  const auto bytes = static_cast<unsigned>(strips * weights.strip_bytes);
  const unsigned step =
      bytes / static_cast<unsigned>(tiles) / static_cast<unsigned>(weights.groups);
  column.upcoming = weights.strips + next * weights.strip_bytes;
  column.upcoming_step = step < kCacheLine ? step : kCacheLine;
}

/// out = an area of the product. All rows pass over some strips before the next strips are read.
template <class Dot, int kUnit>
[[gnu::flatten]] inline void multiply_area(const Product& product, const Area& area, float* out,
                                           Index out_stride) noexcept {
  const RowTiles<Dot, kUnit> tiles(area.rows);
  const auto multiply_units = [&](int unit, int units) {
    const int strips = units * kUnit;
    Column column{.first_row = area.first_row,
                  .first_strip = area.first_strip + unit * kUnit,
                  .tiles = tiles.count - tiles.shorter,
                  .out = out + Index{unit} * kUnit * kLanes,
                  .out_stride = out_stride,
                  .upcoming = product.operands.rows,  // Cached already, so it costs nothing.
                  .upcoming_step = 0};
    if (product.weights->beyond_l2) fetch_next_strips(product, strips, tiles.count, column);
    Shapes<Dot>::of(tiles.height, strips)(product, column);
    if (tiles.shorter == 0) return;
    column.first_row += column.tiles * tiles.height;
    column.out += column.tiles * tiles.height * out_stride;
    column.upcoming += column.tiles * product.weights->groups * column.upcoming_step;
    column.tiles = tiles.shorter;
    Shapes<Dot>::of(tiles.height - 1, strips)(product, column);
  };
  for_each_piece(area.strips / kUnit, tiles.most_units(), product.mirrored, multiply_units);
}

}  // namespace
}  // namespace raggedrnn::kernels
