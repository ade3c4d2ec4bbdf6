#include "plan/tiling.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numeric>

#include "kernels/tuning.h"
#include "matrix/packed_matrix.h"

namespace raggedrnn::detail::plan {
namespace {

using kernels::kMostTileSide;

/// Calls visit(size, count) for up to two sizes of pieces that cover `total`, as even as can be.
template <class Visit>
void for_even_pieces(Index total, Index most, Visit visit) {
  const Index count = ceil_div(total, most);
  if (total % count != 0) visit(total / count + 1, total % count);
  visit(total / count, count - total % count);
}

/// The shapes of the tiles for a number of rows, and what they cost.
class Shapes {
 public:
  Shapes(const ProgramKernels& kernels, Index rows) : rows_(rows) {
    while (kernels.tiles[0][widest_ - 1].run == nullptr) --widest_;
    for (int strips = 1; strips <= widest_; ++strips) {
      int height = kMostTileSide;
      while (kernels.tiles[height - 1][strips - 1].run == nullptr) --height;
      heights_[strips] = height;
    }
  }

  Index height_for(Index strips) const { return heights_[strips]; }

  /// The cycles of a product of this many strips, and the width of its tiles.
  std::pair<double, Index> best_for(Index strips, Index depth) const {
    std::pair<double, Index> best{cycles(strips, depth, 1), 1};
    for (Index width = 2; width <= std::min<Index>(strips, widest_); ++width) {
      best = std::min(best, {cycles(strips, depth, width), width});
    }
    return best;
  }

 private:
  double cycles(Index strips, Index depth, Index most_width) const {
    constexpr Index kSumsInFlight = 8;                 // Fewer wait for their last multiply-add.
    auto total = static_cast<double>(strips * depth);  // The weights come from L2 at best.
    for_even_pieces(strips, most_width, [&](Index width, Index columns) {
      for_even_pieces(rows_, heights_[width], [&](Index height, Index tiles) {
        const Index loads = height + width + 1;
        const double each_k =
            static_cast<double>(std::max({height * width, loads, kSumsInFlight})) / 2 +
            static_cast<double>(height + 2 * width) / 16;
        total +=
            static_cast<double>(columns * tiles) *
            (static_cast<double>(depth) * each_k + static_cast<double>(10 + height * (width + 1)));
      });
    });
    return total;
  }

  Index rows_;
  int widest_ = kMostTileSide;
  std::array<int, kMostTileSide + 1> heights_{};
};

/// Strips that share their tiles, and the k at which any of them has a weight.
struct Band {
  std::vector<Index> strips;
  std::vector<Index> ks;
};

/// Each strip joins one of the latest bands if that is cheaper than a band of its own.
std::vector<Band> bands_of(const Multiplication& product, const Shapes& shapes, Index lanes) {
  constexpr Index kCandidates = 8;
  const auto cycles = [&](std::size_t strips, const std::vector<Index>& ks) {
    return shapes.best_for(static_cast<Index>(strips), std::ssize(ks)).first;
  };
  std::vector<Band> bands;
  for (Index strip = 0; strip * lanes < product.width; ++strip) {
    Band own{{strip}, {}};
    const Index filled = std::min(lanes, product.width - strip * lanes);
    for (Index k = 0; k < product.depth; ++k) {
      const float* weights = &product.weights[k * product.width + strip * lanes];
      if (std::count(weights, weights + filled, 0.0F) < filled) own.ks.push_back(k);
    }
    Band* best = nullptr;
    std::vector<Index> best_ks;
    double most_saved = 0;
    for (Band& band : std::span(bands).last(std::min<Index>(kCandidates, std::ssize(bands)))) {
      std::vector<Index> ks;
      std::ranges::set_union(band.ks, own.ks, std::back_inserter(ks));
      // One strip more may leave an awkward tile, which the next ones will fill.
      const double saved = band.ks == own.ks
                               ? std::numeric_limits<double>::max()
                               : cycles(band.strips.size(), band.ks) + cycles(1, own.ks) -
                                     cycles(band.strips.size() + 1, ks);
      if (saved > most_saved)
        std::tie(best, best_ks, most_saved) = std::tuple(&band, std::move(ks), saved);
    }
    if (best == nullptr) {
      bands.push_back(std::move(own));
    } else {
      best->strips.push_back(strip);
      best->ks = std::move(best_ks);
    }
  }
  return bands;
}

/// The tape of a column of tiles, as kernels::TileJob describes it.
class Tape {
 public:
  Tape(Emitter& emitter, const Multiplication& product, const std::vector<Index>& ks)
      : emitter_(emitter), product_(product), ks_(ks) {}

  void add_tile(Index first_row, Index height) {
    const std::size_t count_at = entries.size();
    entries.push_back(0);
    const Address* rows = product_.operands.data() + first_row * product_.depth;
    for (Index i = 0; i < std::ssize(ks_);) {
      const Index length = add_segment(rows, height, i);
      entries[count_at] += length > 0 ? 1 : 0;
      i += std::max<Index>(length, 1);
    }
    for (Index row = first_row; row < first_row + height; ++row) {
      entries.push_back(static_cast<Address>(product_.results + row * product_.stride));
    }
  }

  std::vector<std::int32_t> entries;
  std::vector<std::int32_t> offsets;

 private:
  /// From ks[first] on, for as long as all rows move alike. Returns its length, or 0 if all are
  /// zero.
  Index add_segment(const Address* rows, Index height, Index first) {
    const auto at = [&](Index row, Index i) { return rows[row * product_.depth + ks_[i]]; };
    Index leader = 0;
    while (leader < height && at(leader, first) == kNowhere) ++leader;
    if (leader == height) return 0;

    std::vector<std::int32_t> own;
    for (Index i = first; i < std::ssize(ks_) && at(leader, i) != kNowhere; ++i) {
      const Index offset = Index{at(leader, i)} - at(leader, first);
      bool fits = true;
      for (Index row = 0; row < height; ++row) {
        fits &= at(row, first) == kNowhere
                    ? at(row, i) == kNowhere && std::abs(offset) <= Emitter::kZeroReach
                    : at(row, i) == at(row, first) + offset;
      }
      if (!fits) break;
      own.push_back(static_cast<std::int32_t>(offset));
    }
    const auto [place, is_new] = known_.try_emplace(own, static_cast<std::int32_t>(offsets.size()));
    if (is_new) offsets.insert(offsets.end(), own.begin(), own.end());
    entries.insert(entries.end(), {static_cast<std::int32_t>(first),
                                   static_cast<std::int32_t>(own.size()), place->second});
    for (Index row = 0; row < height; ++row) {
      entries.push_back(at(row, first) == kNowhere ? emitter_.zeros() : at(row, first));
    }
    return std::ssize(own);
  }

  Emitter& emitter_;
  const Multiplication& product_;
  const std::vector<Index>& ks_;
  std::map<std::vector<std::int32_t>, std::int32_t> known_;
};

/// A band with its weights in place.
struct PackedBand {
  Band band;
  const kernels::Weights* weights;
  Address computed_strips = 0;
  const float* slopes = nullptr;
};

PackedBand packed(Emitter& emitter, const Multiplication& product, Band band) {
  std::vector<Index> columns;
  for (const Index strip : band.strips) {
    for (Index j = strip * emitter.lanes; j < std::min((strip + 1) * emitter.lanes, product.width);
         ++j) {
      columns.push_back(j);
    }
  }
  PlainMatrix matrix{{}, std::ssize(band.ks), std::ssize(columns), {}, {}};
  matrix.values.reserve(matrix.rows * matrix.columns);
  for (const Index k : band.ks) {
    for (const Index j : columns) matrix.values.push_back(product.weights[k * product.width + j]);
  }
  std::vector<float> slopes;
  for (const Index j : columns) {
    matrix.bias.push_back(product.columns[j].bias);
    slopes.push_back(product.columns[j].slope);
  }
  slopes.resize(band.strips.size() * emitter.lanes);
  const auto& weights = emitter.own<PackedMatrix>(matrix, MatrixFormat{emitter.isa.table.f32});
  return {std::move(band), emitter.keep(std::span(weights.weights(), 1)), 0,
          product.rectifier == Rectifier::prelu ? emitter.keep(slopes) : nullptr};
}

/// All of these rows pass over some strips before the next strips are read.
void emit_band(Emitter& emitter, const Multiplication& product, const PackedBand& packed,
               Index first_row, Index rows) {
  const auto& [strips, ks] = packed.band;
  const Shapes shapes(emitter.kernels, rows);
  Index first_strip = 0;
  const auto emit_columns = [&](Index width, Index columns) {
    std::vector<kernels::TileJob> jobs;
    Index row = first_row;
    for_even_pieces(rows, shapes.height_for(width), [&](Index height, Index tiles) {
      Tape tape(emitter, product, packed.band.ks);
      for (Index tile = 0; tile < tiles; ++tile, row += height) tape.add_tile(row, height);
      kernels::TileJob job{};
      job.tape = emitter.keep(tape.entries);
      job.offsets = emitter.keep(tape.offsets);
      job.tiles = static_cast<int>(tiles);
      job.height = static_cast<int>(height);
      job.strips = static_cast<int>(width);
      job.weights = packed.weights;
      job.computed_strips = packed.computed_strips;
      job.rectifier = product.rectifier;
      jobs.push_back(job);
    });
    for (Index column = 0; column < columns; ++column, first_strip += width) {
      for (kernels::TileJob job : jobs) {
        job.first_strip = static_cast<int>(first_strip);
        for (Index s = 0; s < width; ++s) {
          job.columns[s] =
              static_cast<std::int32_t>(packed.band.strips[first_strip + s] * emitter.lanes);
        }
        job.last_lanes = static_cast<int>(
            std::min<Index>(emitter.lanes, product.width - job.columns[width - 1]));
        if (packed.slopes != nullptr) job.slopes = packed.slopes + first_strip * emitter.lanes;
        emitter.add_step(emitter.kernels.tiles[job.height - 1][width - 1], job);
        if (packed.weights->strips == nullptr) continue;
        emitter.allow_jointly(emitter.kernels.joint_tiles, product.rows,
                              width * packed.weights->strip_bytes / std::ssize(jobs));
      }
    }
  };
  for_even_pieces(std::ssize(strips), shapes.best_for(std::ssize(strips), std::ssize(ks)).second,
                  emit_columns);
}

void emit_bands(Emitter& emitter, const Multiplication& product,
                std::span<const PackedBand> bands) {
  for (Index first = 0; first < product.rows; first += tuning::kProgramRows) {
    for (const PackedBand& band : bands) {
      emit_band(emitter, product, band, first,
                std::min(tuning::kProgramRows, product.rows - first));
    }
  }
}

}  // namespace

double cycles_of(const Emitter& emitter, const Multiplication& product) {
  if (product.rows == 0) return 0;
  const Shapes shapes(emitter.kernels, product.rows);
  double total = 0;
  for (const Band& band : bands_of(product, shapes, emitter.lanes)) {
    total += shapes.best_for(std::ssize(band.strips), std::ssize(band.ks)).first;
  }
  return total;
}

void emit_tiles(Emitter& emitter, const Multiplication& product) {
  if (product.rows == 0) return;
  std::vector<PackedBand> bands;
  for (Band& band : bands_of(product, Shapes(emitter.kernels, product.rows), emitter.lanes)) {
    bands.push_back(packed(emitter, product, std::move(band)));
  }
  emit_bands(emitter, product, bands);
}

void emit_tiles(Emitter& emitter, const Multiplication& product, Address strips) {
  Band all{std::vector<Index>(ceil_div(product.width, emitter.lanes)),
           std::vector<Index>(product.depth)};
  std::iota(all.strips.begin(), all.strips.end(), 0);
  std::iota(all.ks.begin(), all.ks.end(), 0);
  kernels::Weights weights{};
  weights.strip_bytes = product.depth * emitter.lanes * Index{sizeof(float)};
  weights.bias = emitter.keep(std::vector<float>(all.strips.size() * emitter.lanes));
  const PackedBand band{std::move(all),
                        emitter.keep(std::span<const kernels::Weights>(&weights, 1)), strips};
  emit_bands(emitter, product, std::span(&band, 1));
}

}  // namespace raggedrnn::detail::plan
