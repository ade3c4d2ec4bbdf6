// The engine's f32 tiles, over operands that a tape finds.
#pragma once

#include "kernels/product.h"
#include "kernels/program/map.h"
#include "kernels/table.h"
#include "kernels/tile.h"

namespace raggedrnn::kernels {
namespace {

/// Calls write(finish), where finish(sum, s) rectifies a vector of strip s.
template <class Write>
inline void with_rectifier(Rectifier rectifier, const float* slopes, Write write) {
  if (rectifier == Rectifier::none) {
    write([](F32 sum, Index) { return sum; });
  } else if (rectifier == Rectifier::relu) {
    write([](F32 sum, Index) { return at_least(sum, F32{}); });
  } else {
    write([slopes](F32 sum, Index s) { return formula::prelu(sum, load(slopes + s * kLanes)); });
  }
}

[[gnu::flatten]] inline void rectify(const float* sums, Rectifier rectifier, const float* slopes,
                                     Index width, float* to) noexcept {
  with_rectifier(rectifier, slopes, [&](auto finish) {
    for_each_vector(width, [&](Index j, Index remaining) {
      store_up_to(to + j, finish(load(sums + j), j / kLanes), remaining);
    });
  });
}

/// Operand k of each row of a segment.
template <int kRows>
struct SegmentRows {
  const float* operator[](int row) const { return rows[row] + offset; }

  const float* rows[kRows];
  Index offset;
};

/// One tile, for the job's strips from `strip` on. Each list of addresses on the tape has `height`
/// entries, and row_at(list, r) finds row r by it. Returns the tape of the next tile.
template <int kRows, int kStrips>
inline const std::int32_t* multiply_tile(const TileJob& job, const Weights& weights, int strip,
                                         int last_lanes, const std::int32_t* tape, int height,
                                         auto row_at) {
  const Index first_strip = job.first_strip + strip;
  Tile<F32Dot, kRows, kStrips> tile(weights, first_strip * kLanes);
  const std::byte* const first = weights.strips + first_strip * weights.strip_bytes;
  for (int segments = *tape++; segments > 0; --segments, tape += 3 + height) {
    Cursor<kStrips> strips(first + Index{tape[0]} * kVectorBytes, weights.strip_bytes);
    const std::int32_t* offset = job.offsets + tape[2];
    const std::int32_t* const end = offset + tape[1];
    SegmentRows<kRows> operands{};
    unrolled<kRows>([&](int r) { operands.rows[r] = opaque(row_at(tape + 3, r)); });
    do {
      operands.offset = *offset;
      tile.add(operands, strips);
      strips.advance(kVectorBytes);
    } while (++offset != end);
  }
  with_rectifier(job.rectifier, job.slopes, [&](auto finish) {
    const auto write_strip = [&](int s, int lanes) {
      const Index column = job.columns[strip + s];
      unrolled<kRows>([&](int r) {
        store_up_to(row_at(tape, r) + column, finish(tile.sum(r, s), strip + s), lanes);
      });
    };
    unrolled<kStrips - 1>([&](int s) { write_strip(s, kLanes); });
    if (last_lanes == kLanes) return write_strip(kStrips - 1, kLanes);
    write_strip(kStrips - 1, last_lanes & (kLanes - 1));
  });
  return tape + height;
}

template <int kRows, int kStrips>
[[gnu::flatten]] void multiply_tiles(const void* erased, float* arena) noexcept {
  const TileJob& job = *static_cast<const TileJob*>(erased);
  Weights weights = *job.weights;
  if (weights.strips == nullptr) {
    weights.strips = reinterpret_cast<const std::byte*>(arena + job.computed_strips);
  }
  const std::int32_t* tape = job.tape;
  for (int tiles = job.tiles; tiles > 0; --tiles) {
    tape =
        multiply_tile<kRows, kStrips>(job, weights, 0, job.last_lanes, tape, kRows,
                                      [=](const Address* list, int r) { return arena + list[r]; });
  }
}

template <int kRows, int kStrips>
constexpr Kernel<TileJob> tile_kernel() {
  if constexpr (kStrips <= kTileLimits<F32Dot>.strips_by_rows[kRows]) {
    return {multiply_tiles<kRows, kStrips>};
  } else {
    return {};
  }
}

/// Here a tile's rows are one row of the job in kRows arenas. That row reads the same tape as on
/// its own, padding and all, and so adds the very same terms.
template <int kRows, int kStrips>
[[gnu::flatten]] void multiply_across(const TileJob& job, int strip, float* arena,
                                      Index stride) noexcept {
  const Weights weights = *job.weights;
  const int last_lanes = strip + kStrips == job.strips ? job.last_lanes : kLanes;
  const std::int32_t* next = job.tape;
  for (int tiles = job.tiles; tiles > 0; --tiles) {
    const std::int32_t* const tape = next;
    for (int row = 0; row < job.height; ++row) {
      next = multiply_tile<kRows, kStrips>(
          job, weights, strip, last_lanes, tape, job.height,
          [=](const Address* list, int r) { return arena + list[row] + r * stride; });
    }
  }
}

using Across = void (*)(const TileJob&, int, float*, Index) noexcept;
constexpr int kMostAcrossStrips = 4;

template <int kRows, int kStrips>
constexpr Across across_kernel() {
  if constexpr (kRows > 1 && kStrips <= kTileLimits<F32Dot>.strips_by_rows[kRows]) {
    return multiply_across<kRows, kStrips>;
  } else {
    return nullptr;
  }
}

template <int... kShape>
inline Across across_of(int rows, int strips, std::integer_sequence<int, kShape...> /*shapes*/) {
  static constexpr Across kAll[] = {
      across_kernel<kShape / kMostAcrossStrips + 1, kShape % kMostAcrossStrips + 1>()...};
  return kAll[(rows - 1) * kMostAcrossStrips + strips - 1];
}

/// For two arenas or more. All of them pass over some strips before the next strips are read.
inline void multiply_jointly(const void* erased, const Arenas& arenas) noexcept {
  const TileJob& job = *static_cast<const TileJob*>(erased);
  const RowTiles<F32Dot> tiles(arenas.count, job.strips);
  const int most =
      tiles.most_strips() < kMostAcrossStrips ? tiles.most_strips() : kMostAcrossStrips;
  for_each_piece(job.strips, most, false, [&](int strip, int strips) {
    for (int tile = 0, row = 0; tile < tiles.count; ++tile) {
      const int height = tile < tiles.count - tiles.shorter ? tiles.height : tiles.height - 1;
      across_of(height, strips,
                std::make_integer_sequence<int, kMostTileSide * kMostAcrossStrips>())(
          job, strip, arenas.first + row * arenas.stride, arenas.stride);
      row += height;
    }
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
