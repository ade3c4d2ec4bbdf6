// The matrix product: which tile shapes there are, and how they cover it.
#pragma once

#include <utility>

#include "kernels/table.h"
#include "kernels/tile.h"

namespace raggedrnn::kernels {
namespace {

/// The longest other side of a tile that has this side. A tile's registers hold its sums, all
/// vectors of its shorter side, and one of the longer side, or all if they are loaded first.
template <class Dot>
constexpr int longest_side(int side) {
  const auto registers = [side](int other) {
    if (kLoadsFirst) return side * other + side + other - 1;  // A product replaces one of them.
    return side * other + (side < other ? side : other) + 1 + Dot::kTemporaries;
  };
  int other = kMostTileSide;
  while (registers(other) > kRegisters) --other;
  return other;
}

/// The largest tiles. The tallest is three strips wide, or two if that holds more sums. With one,
/// every multiply-add would need a load of its own.
template <class Dot>
struct TileLimits {
  constexpr TileLimits() {
    if (2 * longest_side<Dot>(2) > 3 * rows) rows = longest_side<Dot>(2);
    for (int r = 1; r <= rows; ++r) strips_by_rows[r] = longest_side<Dot>(r);
    for (int r = rows + 1; r <= kMostTileSide; ++r) strips_by_rows[r] = 1;  // For a lone strip.
  }
  int rows = longest_side<Dot>(3);
  int strips_by_rows[kMostTileSide + 1] = {};
};

template <class Dot>
constexpr TileLimits<Dot> kTileLimits;

/// The kernel of every shape within those limits.
template <class Dot, class = std::make_integer_sequence<int, kMostTileSide * kMostTileSide>>
class Shapes;

template <class Dot, int... kIndex>
class Shapes<Dot, std::integer_sequence<int, kIndex...>> {
  using Multiply = void (*)(const Product&, const Column&) noexcept;

  /// Only the tallest tiles run long enough to fetch the next ones' weights.
  template <int kRows, int kStrips, bool kFetchesNext>
  static constexpr Multiply shape() {
    if constexpr (kStrips > kTileLimits<Dot>.strips_by_rows[kRows]) {
      return nullptr;
    } else {
      constexpr bool kIsFull = kStrips + 1 >= kTileLimits<Dot>.strips_by_rows[kRows];
      return multiply < Dot, kRows, kStrips, kFetchesNext && kIsFull && (kRows > kStrips) > ;
    }
  }
  template <bool kFetchesNext>
  static constexpr Multiply kAll[] = {
      shape<kIndex / kMostTileSide + 1, kIndex % kMostTileSide + 1, kFetchesNext>()...};

 public:
  static Multiply of(int rows, int strips, bool fetches_next) {
    return (fetches_next ? kAll<true> : kAll<false>)[(rows - 1) * kMostTileSide + strips - 1];
  }
};

/// Rows cut into tiles whose heights differ by one at most. A sliver would have too few sums in
/// flight to hide the latency of a multiply-add.
template <class Dot>
struct RowTiles {
  constexpr RowTiles(int rows, int strips)
      : count(tiles_for(rows, strips)),
        height(count == 1 ? rows : (rows - 1) / count + 1),
        shorter(count * height - rows) {}

  /// Each case divides by a constant, which costs a small product less than a real division.
  static constexpr int tiles_for(int rows, int strips) {
    // A single strip leaves the registers for the most rows.
    if (strips == 1) return 1 + (rows - 1) / kMostTileSide;
    // The tallest tile may be two strips wide, and would cut three into two and a slow one.
    if (strips == 3) return 1 + (rows - 1) / kRowsOfThree;
    return 1 + (rows - 1) / kTileLimits<Dot>.rows;
  }

  /// The fewer the rows, the wider the tiles.
  constexpr int most_strips() const { return kTileLimits<Dot>.strips_by_rows[height]; }

  static constexpr int kRowsOfThree = longest_side<Dot>(3);
  static_assert(kRowsOfThree >= 3, "only a single row may get a tile of height 1");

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

/// Makes a column of `tiles` prefetch the strips of the next column, spread evenly over its own
/// work. For weights that are not in the L2 cache, that gains up to 20 %.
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
template <class Dot>
[[gnu::flatten]] inline void multiply_area(const Product& product, const Area& area, float* out,
                                           Index out_stride) noexcept {
  const RowTiles<Dot> tiles(area.rows, area.strips);
  const auto multiply_strips = [&](int strip, int strips) {
    Column column{.first_row = area.first_row,
                  .first_strip = area.first_strip + strip,
                  .tiles = tiles.count - tiles.shorter,
                  .out = out + Index{strip} * kLanes,
                  .out_stride = out_stride,
                  .upcoming = nullptr,
                  .upcoming_step = 0};
    if (product.weights->beyond_l2) fetch_next_strips(product, strips, tiles.count, column);
    Shapes<Dot>::of(tiles.height, strips, column.upcoming != nullptr)(product, column);
    if (tiles.shorter == 0) return;
    column.first_row += column.tiles * tiles.height;
    column.out += column.tiles * tiles.height * out_stride;
    column.upcoming += column.tiles * product.weights->groups * column.upcoming_step;
    column.tiles = tiles.shorter;
    Shapes<Dot>::of(tiles.height - 1, strips, column.upcoming != nullptr)(product, column);
  };
  for_each_piece(area.strips, tiles.most_strips(), product.mirrored, multiply_strips);
}

}  // namespace
}  // namespace raggedrnn::kernels
