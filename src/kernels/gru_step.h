// The GRU cell: what becomes of each tile of the recurrent product.
//
// A tile's sums go to the gates through a few cache lines on the stack. The activations need a
// dozen registers for constants, so the sums could not stay in registers anyway, and this way each
// gate is compiled once and not once per tile shape.
#pragma once

#include "kernels/table.h"
#include "kernels/tile.h"
#include "simd/math.h"

namespace raggedrnn::kernels {
namespace {

/// The sums of one tile, by row and strip.
using Sums = F32[kMaxTileSide][kMaxTileSide];

enum Gate : std::uint8_t { kUpdate, kReset, kCandidate, kGates };

/// The rows and hidden units that a tile finishes, and where their values are.
class Block {
 public:
  Block(const Step& step, const Tile& tile, int strips_per_vector)
      : rows_(tile.rows),
        vectors_(tile.strips / strips_per_vector),
        column_(Index{tile.first_strip / strips_per_vector} * kLanes),
        gate_stride_(whole_vectors(step.hidden)),
        projected_stride_(step.projected_stride),
        state_stride_(step.state_stride),
        projected_(step.projected + tile.first_row * projected_stride_ + column_),
        state_(step.state + tile.first_row * state_stride_ + column_),
        output_(step.output.base),
        output_offsets_(step.output.offsets + tile.first_row),
        units_left_(step.hidden - column_),
        output_is_bf16_(step.output.is_bf16),
        relu_(step.relu) {}

  float* projected(Index row, Gate gate, Index vector) const {
    return projected_ + row * projected_stride_ + gate * gate_stride_ + vector * kLanes;
  }

  /// h = z * h + (1 - z) * g(candidate).
  void update(Index row, Index vector, F32 z, F32 candidate) const {
    float* state = state_ + row * state_stride_ + vector * kLanes;
    const F32 h = fma(1.0F - z, relu_ ? relu(candidate) : tanh(candidate), z * load(state));
    store(state, h);
    if (output_ == nullptr) return;
    const Index at = output_offsets_[row] + column_ + vector * kLanes;
    if (output_is_bf16_) {
      store_up_to(static_cast<Bf16Bits*>(output_) + at, h, units_left_ - vector * kLanes);
    } else {
      store_up_to(static_cast<float*>(output_) + at, h, units_left_ - vector * kLanes);
    }
  }

  /// Calls visit(row, vector), with the longer side in the inner loop.
  template <class Visit>
  void for_each(Visit visit) const {
    if (rows_ >= vectors_) {
      for (Index v = 0; v < vectors_; ++v) {
        for (Index row = 0; row < rows_; ++row) visit(row, v);
      }
    } else {
      for (Index row = 0; row < rows_; ++row) {
        for (Index v = 0; v < vectors_; ++v) visit(row, v);
      }
    }
  }

 private:
  Index rows_;
  Index vectors_;
  Index column_;
  Index gate_stride_;
  Index projected_stride_;
  Index state_stride_;
  float* projected_;
  float* state_;
  void* output_;
  const Index* output_offsets_;
  Index units_left_;
  bool output_is_bf16_;
  bool relu_;
};

/// Two loops, because one would be a chain of dependent instructions too long for the CPU to
/// overlap with the next row's.
[[gnu::flatten]] inline void finish_reset_after(const Step& step, const Tile& tile, Sums& sums) {
  const Block block(step, tile, kGates);
  block.for_each([&](Index row, Index v) {
    F32* sum = &sums[row][v * kGates];
    const F32 r = sigmoid(load(block.projected(row, kReset, v)) + sum[kReset]);
    sum[kUpdate] = sigmoid(load(block.projected(row, kUpdate, v)) + sum[kUpdate]);
    sum[kCandidate] = fma(r, sum[kCandidate], load(block.projected(row, kCandidate, v)));
  });
  block.for_each([&](Index row, Index v) {
    block.update(row, v, sums[row][v * kGates + kUpdate], sums[row][v * kGates + kCandidate]);
  });
}

/// The strips of z run on into those of r, as do the projections that the gates replace.
[[gnu::flatten]] inline void finish_gates(const Step& step, const Tile& tile, const Sums& sums) {
  const Block block(step, tile, 1);
  block.for_each([&](Index row, Index v) {
    float* gate = block.projected(row, kUpdate, v);
    store(gate, sigmoid(load(gate) + sums[row][v]));
  });
}

[[gnu::flatten]] inline void finish_candidate(const Step& step, const Tile& tile,
                                              const Sums& sums) {
  const Block block(step, tile, 1);
  block.for_each([&](Index row, Index v) {
    block.update(row, v, load(block.projected(row, kUpdate, v)),
                 load(block.projected(row, kCandidate, v)) + sums[row][v]);
  });
}

template <class Dot, int kUnit, auto kFinish>
void recur(const Product& product, const Step& step) noexcept {
  for_each_tile<Dot, kUnit>(product, [&](const Tile& tile) {
    Sums sums;
    multiply<Dot>(product, tile, reinterpret_cast<float*>(&sums), Index{kMaxTileSide} * kLanes);
    kFinish(step, tile, sums);
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
