// A recurrent step, block by block: where a cell finds its values, and in which order.
//
// The product is made in blocks that fit the L1 cache, and the cell finishes each at once. Its
// activations need a dozen registers for constants, so a tile's sums could not stay in registers,
// and this way a cell is compiled once and not once for each tile shape.
#pragma once

#include "kernels/product.h"
#include "kernels/table.h"
#include "simd/bundle.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

constexpr int kBlockRows = kBlockVectors / 4;
constexpr int kBundleSize = 4;

/// Where the vectors of a bundle are in memory.
template <int kSize, class Float>
struct Slice {
  Float* first;
  Index step;

  Bundle<kSize> get() const {
    return Bundle<kSize>::of([&](Index i) { return load(first + i * step); });
  }
  void set(Bundle<kSize> values) const {
    unrolled<kSize>([&](int i) { store(first + i * step, values[i]); });
  }
};

/// kSize vectors of hidden units: in consecutive rows if kDown, and else side by side.
template <int kSize, bool kDown>
struct Place {
  Index row;
  Index vector;

  template <class Float>
  Slice<kSize, Float> in(Float* array, Index row_stride, Index vector_stride = kLanes) const {
    return {array + row * row_stride + vector * vector_stride, kDown ? row_stride : vector_stride};
  }
};

/// The rows and hidden units of an area of the product, which has kUnit strips for each vector of
/// them, and where their values are.
template <int kUnit>
class Block {
 public:
  Block(const Step& step, const Area& area, const float* sums)
      : rows_(area.rows),
        vectors_(area.strips / kUnit),
        column_(Index{area.first_strip / kUnit} * kLanes),
        units_(step.hidden - column_ < vectors_ * kLanes ? step.hidden - column_
                                                         : vectors_ * kLanes),
        gate_stride_(whole_vectors(step.hidden)),
        projected_stride_(step.projected_stride),
        state_stride_(step.state_stride),
        sums_(sums),
        projected_(step.projected + area.first_row * projected_stride_ + column_),
        state_(step.state + area.first_row * state_stride_ + column_),
        output_{step.output.base, step.output.offsets + area.first_row, step.output.is_bf16} {}

  auto sum(auto at, Index strip = 0) const {
    return at.in(sums_ + strip * kLanes, vectors_ * kUnit * kLanes, Index{kUnit} * kLanes).get();
  }

  auto projected(auto at, Index gate) const {
    return at.in(projected_ + gate * gate_stride_, projected_stride_);
  }

  auto state(auto at) const { return at.in(state_, state_stride_); }

  /// Calls visit(place) for places that cover the block, and done(row, count) as rows are covered.
  void for_each(auto visit, auto done) const {
    Index row = 0;
    for (; row + kBundleSize <= rows_; row += kBundleSize) {
      for (Index v = 0; v < vectors_; ++v) visit(Place<kBundleSize, true>{row, v});
      done(row, kBundleSize);
    }
    for (; row < rows_; ++row) {
      Index v = 0;
      for (; v + kBundleSize <= vectors_; v += kBundleSize) {
        visit(Place<kBundleSize, false>{row, v});
      }
      for (; v < vectors_; ++v) visit(Place<1, false>{row, v});
      done(row, 1);
    }
  }

  /// for_each, for a visit that updates the states. They go to the output a few rows at a time, so
  /// that its cache misses pass while the next rows are computed.
  void update_all(auto visit) const {
    for_each(visit, [&](Index row, int count) {
      if (output_.base == nullptr) return;
      if (output_.is_bf16) {
        write(static_cast<Bf16Bits*>(output_.base), row, count);
      } else {
        write(static_cast<float*>(output_.base), row, count);
      }
    });
  }

 private:
  template <class T>
  void write(T* output, Index first_row, int count) const {
    for_each_vector(units_, [&](Index unit, Index remaining) {
      for (Index row = first_row; row < first_row + count; ++row) {
        store_up_to(output + column_ + output_.offsets[row] + unit,
                    load(state_ + row * state_stride_ + unit), remaining);
      }
    });
  }

  Index rows_;
  Index vectors_;
  Index column_;
  Index units_;  ///< Without padding.
  Index gate_stride_;
  Index projected_stride_;
  Index state_stride_;
  const float* sums_;
  float* projected_;
  float* state_;
  Rows<void> output_;
};

/// Whether a block of any height has room for one tile's width.
template <class Dot, int kUnit>
consteval bool tiles_fit_blocks() {
  for (int rows = 1; rows <= kBlockRows; ++rows) {
    if (rows * RowTiles<Dot, kUnit>(rows).most_units() * kUnit > kBlockVectors) return false;
  }
  return true;
}

/// Multiplies, and calls kFinish(step, area, sums) for each block.
template <class Dot, int kUnit, auto kFinish>
[[gnu::flatten]] void recur(const Product& product, const Step& step) noexcept {
  static_assert(tiles_fit_blocks<Dot, kUnit>());
  const auto run_block = [&](const Area& area) {
    alignas(kVectorBytes) float sums[kBlockVectors * kLanes];
    multiply_area<Dot, kUnit>(product, area, sums, Index{area.strips} * kLanes);
    kFinish(step, area, sums);
  };
  const int strips = product.weights->strip_count;
  if (Index{product.rows} * strips <= kBlockVectors) return run_block({0, product.rows, 0, strips});

  // Blocks are a whole number of tiles wide.
  const int most_rows = product.rows < kBlockRows ? product.rows : kBlockRows;
  int most_units = RowTiles<Dot, kUnit>(most_rows).most_units();
  while (most_rows * 2 * most_units * kUnit <= kBlockVectors) most_units *= 2;
  for_each_piece(strips / kUnit, most_units, product.mirrored, [&](int unit, int units) {
    for_each_piece(product.rows, most_rows, false,
                   [&](int row, int rows) { run_block({row, rows, unit * kUnit, units * kUnit}); });
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
