// One sweep over a cell's recurrent weights: its product, finished block by block.
//
// The activations need a dozen registers for constants, so a tile's sums could not stay in
// registers anyway. Passing them through the L1 cache instead lets every cell share the same tiles.
#pragma once

#include "kernels/product.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

constexpr int kMostBlockRows = 64;

struct BlockShape {
  int rows;
  int strips;
};

/// A block is a whole number of tiles wide, and holds every gate of its units. It is as tall as it
/// can then be, so that weights are read as seldom as possible.
template <class Dot>
inline BlockShape block_shape(int rows, int strips, int gates) {
  BlockShape shape{rows < kMostBlockRows ? rows : kMostBlockRows, 0};
  const int tile_strips = RowTiles<Dot>(shape.rows, strips).most_strips();
  do {
    shape.strips += tile_strips;
  } while (shape.strips % gates != 0);
  while (shape.rows * shape.strips > kBlockVectors) shape.rows = (shape.rows + 1) / 2;
  while (shape.rows * 2 * shape.strips <= kBlockVectors) shape.strips *= 2;
  return shape;
}

template <class Dot>
[[gnu::flatten]] void sweep(const Product& product, const Area& whole, const Step& step) noexcept {
  const auto run_block = [&](const Area& area) {
    alignas(kVectorBytes) float sums[kBlockVectors * kLanes];
    multiply_area<Dot>(product, area, sums, Index{area.strips} * kLanes);
    step.finishing->finish(step, area, sums);
  };
  const int strips = whole.strips;
  if (Index{product.rows} * strips <= kBlockVectors) return run_block(whole);

  const int gates = step.finishing->gates;
  const BlockShape shape = block_shape<Dot>(product.rows, strips, gates);
  for_each_piece(strips / gates, shape.strips / gates, product.mirrored, [&](int first, int count) {
    for_each_piece(product.rows, shape.rows, false, [&](int row, int rows) {
      run_block({row, rows, whole.first_strip + first * gates, count * gates});
    });
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
