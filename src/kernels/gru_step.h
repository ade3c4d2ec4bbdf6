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
struct Sums {
  F32 at[kMaxTileSide][kMaxTileSide];
};

enum Gate : std::uint8_t { kUpdate, kReset, kCandidate, kGates };

/// One vector of hidden units, in the rows of a tile. It holds copies of what it needs, since the
/// compiler would otherwise read the Step again after every store.
class Units {
 public:
  Units(const Step& step, const Tile& tile, int vector)
      : step_(step), first_row_(tile.first_row), column_(vector * kLanes) {}

  float* projected(int row, Gate gate) const {
    const Index padded = (step_.hidden + kLanes - 1) & -kLanes;
    return step_.projected + (first_row_ + row) * step_.projected_stride + gate * padded + column_;
  }
  float* state(int row) const { return step_.state + state_offset(row); }
  float* reset_state(int row) const { return step_.reset_state + state_offset(row); }

  /// h = z * h + (1 - z) * g(candidate).
  void update(int row, F32 z, F32 candidate) const {
    const F32 c = step_.relu ? relu(candidate) : tanh(candidate);
    const F32 h = fma(1.0F - z, c, z * load(state(row)));
    store(state(row), h);
    if (step_.output.base != nullptr) {
      float* output = step_.output.base + step_.output.offsets[first_row_ + row];
      store_up_to(output + column_, h, step_.hidden - column_);
    }
  }

 private:
  Index state_offset(int row) const { return (first_row_ + row) * step_.state_stride + column_; }

  Step step_;
  Index first_row_;
  int column_;
};

/// Two loops, because one would be a chain of dependent instructions too long for the CPU to
/// overlap with the next row's.
inline void finish_reset_after(const Step& step, const Tile& tile, Sums& sums) {
  for (int s = 0; s < tile.strips; s += kGates) {
    const Units units(step, tile, (tile.first_strip + s) / kGates);
    for (int row = 0; row < tile.rows; ++row) {
      F32* sum = &sums.at[row][s];
      const F32 r = sigmoid(load(units.projected(row, kReset)) + sum[kReset]);
      sum[kUpdate] = sigmoid(load(units.projected(row, kUpdate)) + sum[kUpdate]);
      sum[kCandidate] = fma(r, sum[kCandidate], load(units.projected(row, kCandidate)));
    }
  }
  for (int s = 0; s < tile.strips; s += kGates) {
    const Units units(step, tile, (tile.first_strip + s) / kGates);
    for (int row = 0; row < tile.rows; ++row) {
      units.update(row, sums.at[row][s + kUpdate], sums.at[row][s + kCandidate]);
    }
  }
}

/// Leaves z in place of its projection, and r * h in reset_state.
inline void finish_gates(const Step& step, const Tile& tile, const Sums& sums) {
  const int vectors = (step.hidden + kLanes - 1) / kLanes;
  for (int s = 0; s < tile.strips; ++s) {
    const int strip = tile.first_strip + s;
    const Gate gate = strip < vectors ? kUpdate : kReset;
    const Units units(step, tile, strip - gate * vectors);
    for (int row = 0; row < tile.rows; ++row) {
      const F32 value = sigmoid(load(units.projected(row, gate)) + sums.at[row][s]);
      if (gate == kUpdate) {
        store(units.projected(row, kUpdate), value);
      } else {
        store(units.reset_state(row), value * load(units.state(row)));
      }
    }
  }
}

inline void finish_candidate(const Step& step, const Tile& tile, const Sums& sums) {
  for (int s = 0; s < tile.strips; ++s) {
    const Units units(step, tile, tile.first_strip + s);
    for (int row = 0; row < tile.rows; ++row) {
      units.update(row, load(units.projected(row, kUpdate)),
                   load(units.projected(row, kCandidate)) + sums.at[row][s]);
    }
  }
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
