// Reductions, normalizations, and depthwise convolutions.
#include <algorithm>
#include <map>
#include <numeric>

#include "kernels/tuning.h"
#include "plan/emit.h"
#include "plan/vectors.h"

namespace raggedrnn::detail::plan {
namespace {

using kernels::kTapResults;

/// Results that are each made of several terms, with neighbouring results in the lanes.
class Taps {
 public:
  /// `terms` is [results][count], of which only those in `used` count.
  Taps(Emitter& emitter, const Elements& terms, Index count, const std::vector<Index>& used,
       Pieces of_results, Address results)
      : pieces(std::move(of_results)),
        emitter_(emitter),
        count_(std::ssize(used)),
        results_(results) {
    Elements by_lane;
    Pieces all;
    by_lane.reserve(terms.size());
    for (const auto [first, lanes] : pieces) {
      for (const Index t : used) {
        all.push_back({std::ssize(by_lane), lanes});
        for (Index i = first; i < first + lanes; ++i) by_lane.push_back(terms[i * count + t]);
      }
    }
    vectors_ = vectors_of(emitter, by_lane, all);
  }

  /// For some of the pieces, which have the same lanes. The last one is repeated to fill a tile.
  kernels::TapJob job_for(std::span<const Index> chosen) const {
    std::vector<Address> tape;
    const Index tiles = ceil_div(std::ssize(chosen), kTapResults);
    for (Index tile = 0; tile < tiles; ++tile) {
      for (Index t = 0; t <= count_; ++t) {
        for (Index i = tile * kTapResults; i < (tile + 1) * kTapResults; ++i) {
          const Index piece = chosen[std::min<Index>(i, std::ssize(chosen) - 1)];
          tape.push_back(t < count_ ? vectors_[piece * count_ + t]
                                    : static_cast<Address>(results_ + pieces[piece].first));
        }
      }
    }
    return {emitter_.keep(tape),
            static_cast<int>(tiles),
            static_cast<int>(count_),
            pieces[chosen.front()].lanes,
            1,
            nullptr,
            Rectifier::none,
            nullptr};
  }

  const Pieces pieces;

 private:
  Emitter& emitter_;
  Index count_;
  Address results_;
  std::vector<Address> vectors_;  ///< [pieces][terms]
};

void emit_across_rows(Emitter& emitter, const Elements& x, const Reduce& reduce, Address results) {
  Elements middle_terms;
  for (Index i = reduce.width / 2; i < std::ssize(x); i += reduce.width)
    middle_terms.push_back(x[i]);
  Cuts cuts(middle_terms.size());
  cut_at_jumps(emitter, middle_terms, cuts);
  std::vector<Index> all(reduce.width);
  std::iota(all.begin(), all.end(), 0);
  const Taps taps(emitter, x, reduce.width, all, pieces_of(cuts, emitter.lanes), results);

  std::map<int, std::vector<Index>> by_lanes;
  for (Index i = 0; i < std::ssize(taps.pieces); ++i) by_lanes[taps.pieces[i].lanes].push_back(i);
  for (const auto& [lanes, chosen] : by_lanes) {
    kernels::TapJob job = taps.job_for(chosen);
    job.divisor = reduce.divisor;
    emitter.add_step((emitter.kernels.*reduce.kernels).across_rows, job);
  }
}

struct NormalizeJob {
  void (*layer_norm)(const kernels::NormRows&) noexcept;
  kernels::NormRows rows;
  Address x;
  Address y;

  static void run(const void* erased, float* arena) noexcept {
    const auto& job = *static_cast<const NormalizeJob*>(erased);
    kernels::NormRows placed = job.rows;
    placed.x = arena + job.x;
    placed.y = arena + job.y;
    job.layer_norm(placed);
  }
};

}  // namespace

void emit(Emitter& emitter, const Node& node, const Reduce& reduce) {
  const Elements& x = node.operands[0];
  const Address results = emitter.place_results(node.results);
  Index along = 0;
  Index across = 0;
  for (Index i = 1; i < std::ssize(x); ++i) {
    along += emitter.are_neighbours(x[i - 1], x[i]) ? 1 : 0;
    across += i >= reduce.width && emitter.are_neighbours(x[i - reduce.width], x[i]) ? 1 : 0;
  }
  // Folding the lanes of a short row takes longer than to transpose it.
  const bool are_short = 2 * reduce.width <= emitter.lanes && node.results.size() > 1;
  if (across > along || are_short) return emit_across_rows(emitter, x, reduce, results);
  const std::vector<Address> rows = each_row_of(emitter, x, reduce.width);
  emitter.add_step((emitter.kernels.*reduce.kernels).along_rows,
                   {emitter.keep(rows), static_cast<int>(rows.size()),
                    static_cast<int>(reduce.width), results, reduce.divisor});
}

void emit(Emitter& emitter, const Node& node, const Normalize& normalize) {
  const Index width = std::ssize(normalize.columns);
  const Address y = emitter.place_results(node.results);
  const Rows x = rows_of(emitter, node.operands[0], width);
  const auto unless_all = [&](float Column::* field, float neutral) -> const float* {
    std::vector<float> values(width);
    std::ranges::transform(normalize.columns, values.begin(), field);
    return std::ranges::count(values, neutral) == width ? nullptr : emitter.keep(values);
  };
  kernels::NormRows rows{};
  rows.x_stride = x.stride;
  rows.y_stride = rows.width = width;
  rows.rows = std::ssize(node.results) / width;
  rows.epsilon = normalize.epsilon;
  rows.scale = unless_all(&Column::gain, 1);
  rows.bias = unless_all(&Column::bias, 0);
  emitter.add_step({NormalizeJob::run},
                   NormalizeJob{emitter.isa.table.vector->f32.layer_norm, rows, x.first, y});
}

void emit_depthwise(Emitter& emitter, const Node& node, const Product& product) {
  const auto& [rows, channels, depth, width] = static_cast<const graph::Product&>(product);
  const Elements& x = node.operands[0];
  const Index lanes = emitter.lanes;
  std::vector<Index> used;
  for (Index t = 0; t < depth; ++t) {
    const auto has_any = [&](const Elements& list) {
      Index i = t;
      while (i < std::ssize(list) && emitter.flow.is_zero(list[i])) i += product.depth;
      return i < std::ssize(list);
    };
    if (has_any(x) && has_any(node.operands[1])) used.push_back(t);
  }
  Cuts cuts(node.results.size());
  for (Index row = 0; row < rows; ++row) cuts[row * channels] = 1;
  const Taps taps(emitter, x, depth, used, pieces_of(cuts, emitter.lanes),
                  emitter.place_results(node.results));

  const Index strips = ceil_div(channels, lanes);
  std::vector<const float*> weights_of;  // The slopes, the bias and the weights of each strip.
  for (Index strip = 0; strip < strips; ++strip) {
    std::vector<float> weights((2 + used.size()) * lanes);
    for (Index lane = 0, c = strip * lanes; lane < lanes && c < channels; ++lane, ++c) {
      const auto [gain, bias, slope] = product.columns[c];
      weights[lane] = slope;
      weights[lanes + lane] = bias;
      for (Index i = 0; i < std::ssize(used); ++i) {
        weights[(2 + i) * lanes + lane] =
            gain * emitter.flow.value_of(node.operands[1][c * depth + used[i]]);
      }
    }
    weights_of.push_back(emitter.keep(weights));
  }
  for (Index first = 0; first < rows; first += tuning::kProgramRows) {
    for (Index strip = 0; strip < strips; ++strip) {
      std::vector<Index> chosen;
      for (Index row = first; row < std::min(rows, first + tuning::kProgramRows); ++row) {
        chosen.push_back(row * strips + strip);
      }
      kernels::TapJob job = taps.job_for(chosen);
      job.slopes = weights_of[strip];
      job.weights = job.slopes + lanes;
      job.rectifier = product.rectifier;
      emitter.add_step(emitter.kernels.weighted_sum, job);
    }
  }
}

}  // namespace raggedrnn::detail::plan
