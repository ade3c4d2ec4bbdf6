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

/// Operand k of each row of a segment.
template <int kRows>
struct SegmentRows {
  const float* operator[](int row) const { return rows[row] + offset; }

  const float* rows[kRows];
  Index offset;
};

template <int kRows, int kStrips>
[[gnu::flatten]] void multiply_tiles(const void* erased, float* arena) noexcept {
  const TileJob& job = *static_cast<const TileJob*>(erased);
  const Weights weights = *job.weights;
  const std::byte* const first_strip =
      (weights.strips != nullptr
           ? weights.strips
           : reinterpret_cast<const std::byte*>(arena + job.computed_strips)) +
      job.first_strip * weights.strip_bytes;
  const std::int32_t* tape = job.tape;

  for (int tiles = job.tiles; tiles > 0; --tiles, tape += kRows) {
    Tile<F32Dot, kRows, kStrips> tile(weights, Index{job.first_strip} * kLanes);
    for (int segments = *tape++; segments > 0; --segments, tape += 3 + kRows) {
      Cursor<kStrips> strips(first_strip + Index{tape[0]} * kVectorBytes, weights.strip_bytes);
      const std::int32_t* offset = job.offsets + tape[2];
      const std::int32_t* const end = offset + tape[1];
      SegmentRows<kRows> operands{};
      unrolled<kRows>([&](int r) { operands.rows[r] = opaque(arena + tape[3 + r]); });
      do {
        operands.offset = *offset;
        tile.add(operands, strips);
        strips.advance(kVectorBytes);
      } while (++offset != end);
    }
    with_rectifier(job.rectifier, job.slopes, [&](auto finish) {
      const auto write_strip = [&](int s, int lanes) {
        float* const column = arena + job.columns[s];
        unrolled<kRows>(
            [&](int r) { store_up_to(column + tape[r], finish(tile.sum(r, s), s), lanes); });
      };
      unrolled<kStrips - 1>([&](int s) { write_strip(s, kLanes); });
      if (job.last_lanes == kLanes) return write_strip(kStrips - 1, kLanes);
      write_strip(kStrips - 1, job.last_lanes & (kLanes - 1));
    });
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

}  // namespace
}  // namespace raggedrnn::kernels
