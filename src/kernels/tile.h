// The innermost loop of the matrix product: a tile of sums that stays in registers.
#pragma once

#include <type_traits>

#include "kernels/table.h"
#include "kernels/tuning.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

constexpr Index kCacheLine = 64;

template <class Dot>
constexpr bool kSumsCodes = !std::is_same_v<typename Dot::Sum, F32>;

/// Tiles of one shape, one below the other.
struct Column {
  Index first_row;
  Index first_strip;
  Index tiles;
  float* out;
  Index out_stride;
  /// Unless it is null, weights are fetched into L2 from here on, this many bytes further for each
  /// group of k.
  const std::byte* upcoming;
  Index upcoming_step;
};

/// The same value, of which the compiler then knows nothing.
template <class T>
inline T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// A place that moves along kLines rows or strips at once, as one pointer and fixed offsets. Left
/// to itself GCC moves a pointer for each line, and every register that it then spills costs 4 %.
template <int kLines>
class Cursor {
 public:
  Cursor(const std::byte* first, Index stride) : first_(first) {
    unrolled<kLines>([&](int i) { offsets_[i] = i == 0 ? 0 : opaque(i * stride); });
  }

  const std::byte* operator[](int line) const { return first_ + offsets_[line]; }
  void advance(Index bytes) { first_ = opaque(first_ + bytes); }

  void prefetch(Index bytes_ahead) const {
    const std::byte* ahead = opaque(first_ + bytes_ahead);
    unrolled<kLines>([&](int i) { __builtin_prefetch(ahead + offsets_[i]); });
  }

 private:
  const std::byte* first_;
  Index offsets_[kLines];
};

/// Every shape adds the terms of a sum in the same order, so a row's bits do not depend on the tile
/// that it falls in.
template <class Dot, int kRows, int kStrips>
class Tile {
 public:
  static constexpr Index kOperandBytes = Dot::kGroup * sizeof(typename Dot::Operand);
  static constexpr Index kWeightBytes = Dot::kGroup * sizeof(typename Dot::Weight) * kLanes;

  /// How far ahead of its loads the tile prefetches weights into L1, or 0 if it does not.
  static constexpr Index kFetchAheadBytes = [] {
    // One row does a load for every multiply-add, and has no time for a prefetch.
    if (kRows == 1) return 0;
    // A wide tile runs through its weights quickly, and needs them early.
    if (kRows > 2 && kRows <= kStrips) return 1024;
    // Two rows gain 13 % and tall tiles 3 %, unless a line would be fetched more than once.
    return kWeightBytes == kCacheLine ? 512 : 0;
  }();

  Tile(const Weights& weights, Index column, const std::int32_t* row_starts = nullptr) {
    unrolled<kStrips>([&](Index s) {
      const Index at = column + s * kLanes;
      const Sum start =
          kSumsCodes<Dot> ? load<Sum>(weights.starts + at) : load<Sum>(weights.bias + at);
      unrolled<kRows>([&](int r) {
        sums_[r][s] = Dot::kZeroWeight != 0 ? as<Sum>(splat(row_starts[r])) : start;
      });
    });
  }

  /// Adds the products of one group of k, whose operands are at rows[0], rows[1] and so on.
  void add(const auto& rows, Cursor<kStrips>& strips) {
    unrolled<Dot::kParts>([&](int part) {
      if (part > 0) strips.advance(0);  // Loads the weights again: no register could keep them.
      unrolled<kRows * kStrips>([&](int i) {
        // The shorter side varies fastest, so that the longer side's vectors are short-lived.
        const int r = kRows < kStrips ? i % kRows : i / kStrips;
        const int s = kRows < kStrips ? i / kRows : i % kStrips;
        sums_[r][s] = Dot::add(sums_[r][s], reinterpret_cast<const typename Dot::Operand*>(rows[r]),
                               reinterpret_cast<const typename Dot::Weight*>(strips[s]), part);
      });
    });
  }

  auto sum(int row, int strip) const { return sums_[row][strip]; }

  /// Codes are scaled on the way, as Weights describes.
  void write(const Weights& weights, Index column, const float* ranges, float* out,
             Index out_stride) const {
    const float* scales = kSumsCodes<Dot> ? weights.scales + column : nullptr;
    const float* bias = weights.bias + column;
    unrolled<kRows>([&](Index r) {
      const F32 range = kSumsCodes<Dot> ? splat(ranges[r]) : F32{};
      unrolled<kStrips>([&](Index s) {
        if constexpr (kSumsCodes<Dot>) {
          const F32 total = __builtin_convertvector(as<I32>(sums_[r][s]), F32);
          store(out + s * kLanes,
                fma(total, range * load(scales + s * kLanes), load(bias + s * kLanes)));
        } else {
          store(out + s * kLanes, sums_[r][s]);
        }
      });
      out = opaque(out + out_stride);
    });
  }

 private:
  using Sum = typename Dot::Sum;

  Sum sums_[kRows][kStrips];
};

constexpr int kGroupsPerFetch = 16;

/// As much as can arrive during a tile of this many groups of k.
inline void fetch_ahead(Lookahead& ahead, int groups) {
  for (int piece = 1; piece <= 2 && piece * kGroupsPerFetch <= groups; ++piece) {
    if (ahead.next == ahead.end) return;
    unrolled<Lookahead::kPieceBytes / kCacheLine>([first = *ahead.next++](int line) {
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie outside the array.
      __builtin_prefetch(reinterpret_cast<const void*>(first + line * kCacheLine), 0, 2);
    });
  }
}

template <class Dot, int kRows, int kStrips, bool kFetchesNext>
[[gnu::flatten]] void multiply(const Product& product, const Column& column) noexcept {
  using Shape = Tile<Dot, kRows, kStrips>;
  // A tall tile's codes are so few that they stay in L1 from one tile to the next.
  constexpr bool kStayInL1 = kSumsCodes<Dot> && kRows > kStrips && !kFetchesNext;
  constexpr Index kFetchAhead = kStayInL1 ? 0 : Shape::kFetchAheadBytes;
  // Copies, since the compiler must assume that a store of sums may change the originals.
  const Operands operands = product.operands;
  const Weights weights = *product.weights;
  const Column place = column;
  const std::byte* upcoming = place.upcoming;
  const Index tiles = kRows == 1 ? 1 : place.tiles;  // Spares a stream the set-up of a loop.
  const bool fetches =
      kRows != 2 || weights.strip_count * weights.strip_bytes > tuning::kBytesWellBeyondL1;

  for (Index row = 0; row < tiles * kRows; row += kRows) {
    if (kRows > 2 && weights.groups >= kGroupsPerFetch && product.lookahead != nullptr) {
      fetch_ahead(*product.lookahead, weights.groups);
    }
    Shape tile(weights, place.first_strip * kLanes, operands.starts + place.first_row + row);
    Cursor<kRows> rows(operands.rows + (place.first_row + row) * operands.row_bytes,
                       operands.row_bytes);
    Cursor<kStrips> strips(weights.strips + place.first_strip * weights.strip_bytes,
                           weights.strip_bytes);
    const std::byte* const end = rows[0] + weights.groups * Shape::kOperandBytes;
    do {
      if constexpr (kFetchesNext) {
        __builtin_prefetch(upcoming, 0, 2);
        upcoming = opaque(upcoming + place.upcoming_step);
      }
      if (kFetchAhead > 0 && fetches) strips.prefetch(kFetchAhead);
      tile.add(rows, strips);
      rows.advance(Shape::kOperandBytes);
      strips.advance(Shape::kWeightBytes);
    } while (rows[0] != end);
    tile.write(weights, place.first_strip * kLanes, operands.ranges + place.first_row + row,
               place.out + row * place.out_stride, place.out_stride);
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
