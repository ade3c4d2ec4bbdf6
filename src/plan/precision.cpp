#include "plan/precision.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cells/dense.h"
#include "engine/input_product.h"
#include "kernels/tuning.h"
#include "plan/passes.h"
#include "plan/vectors.h"

namespace raggedrnn::detail::plan {
namespace {

struct EncodedJob {
  const PackedCell* cell;
  const Index* operands;  ///< The address of each row.
  Index rows;
  Index rows_at_once;
  Address scratch;
  Address results;
  Index stride;
  Rectifier rectifier;
  const float* slopes;

  static void run(const void* erased, float* arena) noexcept {
    const auto& job = *static_cast<const EncodedJob*>(erased);
    InputProduct product = job.product_in(arena);
    for (Index first = 0; first < job.rows; first += job.rows_at_once) {
      const auto rows = static_cast<int>(std::min(job.rows_at_once, job.rows - first));
      product.multiply({arena, DataType::f32}, job.operands + first, rows, nullptr);
      for (Index row = 0; row < rows; ++row) job.write(product.sums(row), arena, first + row);
    }
  }

  static void run_jointly(const void* erased, const kernels::Arenas& arenas) noexcept {
    const auto& job = *static_cast<const EncodedJob*>(erased);
    InputProduct product = job.product_in(arenas.first);
    for (Index row = 0; row < job.rows; ++row) {
      product.multiply({arenas.first + job.operands[row], DataType::f32}, arenas.offsets,
                       arenas.count, nullptr);
      for (int i = 0; i < arenas.count; ++i) {
        job.write(product.sums(i), arenas.first + arenas.offsets[i], row);
      }
    }
  }

  InputProduct product_in(float* arena) const noexcept {
    Arena room(reinterpret_cast<std::byte*>(arena + scratch));
    return {*cell, rows_at_once, {}, room};
  }

  void write(const float* sums, float* arena, Index row) const noexcept {
    cell->table->program->rectify(sums, rectifier, slopes, cell->outputs,
                                  arena + results + row * stride);
  }
};

/// The root of the mean square of the columns' largest magnitudes, over that of all weights. It is
/// 3 to 4 for normally distributed ones, and int8's error grows in proportion.
double peakedness(std::span<const float> weights, Index depth) {
  const Index width = std::ssize(weights) / depth;
  std::vector<double> peaks(width);
  double total = 0;
  for (Index k = 0; k < depth; ++k) {
    for (Index j = 0; j < width; ++j) {
      const double square = double{weights[k * width + j]} * weights[k * width + j];
      peaks[j] = std::max(peaks[j], square);
      total += square;
    }
  }
  return std::sqrt(std::reduce(peaks.begin(), peaks.end()) * static_cast<double>(depth) / total);
}

}  // namespace

void find_magnitudes(Flow& flow) {
  const std::vector<int> makers = flow.makers();
  for (Node& node : flow.nodes) {
    auto* product = std::get_if<Product>(&node.kind);
    if (product == nullptr) continue;
    for_each_maker(makers, node.operands[0], [&](int maker) {
      const Map* map = std::get_if<Map>(&flow.nodes[maker].kind);
      product->reads_magnitudes |= map != nullptr && map->kernel == &MapKernels::sqrt;
    });
  }
}

/// These sizes change results, and docs/programs.md states them.
Precision precision_for(Precision wanted, Index rows, std::span<const float> weights, Index depth,
                        const Isa& isa) {
  constexpr Index kLeastDepth = 64;
  constexpr Index kLeastWeights = 8192;
  constexpr Index kLeastWidthForRows = 32;  // With fewer, encoding the rows outweighs the gain.
  constexpr Index kFewRows = 2;             // Their time is that of reading the weights.
  constexpr double kMostPeakedness = 7;     // Outliers then take a whole bit of the other codes.
  constexpr float kLargestWeight = 1e30F;
  const Index count = std::ssize(weights);
  if (wanted == Precision::f32) return wanted;
  if (depth < kLeastDepth || depth > kMaxWidth || count < kLeastWeights ||
      (rows > kFewRows && count < kLeastWidthForRows * depth)) {
    return Precision::f32;
  }
  const bool is_sparse = 2 * std::ranges::count(weights, 0.0F) > count;
  if (is_sparse ||
      !std::ranges::all_of(weights, [](float w) { return std::abs(w) < kLargestWeight; })) {
    return Precision::f32;
  }
  if (wanted == Precision::int8 && peakedness(weights, depth) > kMostPeakedness) {
    wanted = Precision::int16;
  }
  // Without vector instructions of their own, bf16 and int8 take 3 to 25 % longer.
  if (isa.name == "portable" && (wanted != Precision::int16 || isa.table.int16->is_slow)) {
    return Precision::f32;
  }
  const bool only_reads_less = (wanted == Precision::bf16 && isa.table.bf16->emulated) ||
                               (wanted == Precision::int16 && isa.table.int16->is_slow);
  return only_reads_less && rows > kFewRows ? Precision::f32 : wanted;
}

void emit_in(Precision precision, Emitter& emitter, const Multiplication& product) {
  PlainMatrix matrix{{}, product.depth, product.width, product.weights, {}};
  std::vector<float> slopes;
  for (const Column& column : product.columns) {
    matrix.bias.push_back(column.bias);
    slopes.push_back(column.slope);
  }
  slopes.resize(round_up(product.width, emitter.lanes));
  PlainCell plain = dense_cell(std::move(matrix));
  plain.needs_full_codes = true;  // It may be the input product of an LSTM.
  const Arithmetic arithmetic(precision);
  const auto& cell = emitter.own<PackedCell>(
      plain, arithmetic,
      choose_for(plain, arithmetic, {.input = precision, .guards_input = true}, emitter.isa));

  Elements operands = emitter.flow.new_elements(std::ssize(product.operands));
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (product.operands[i] == kNowhere) {
      operands[i] = graph::kZero;
    } else {
      emitter.place(std::span(&operands[i], 1), product.operands[i], 1, 0);
    }
  }
  const std::vector<Address> rows = each_row_of(emitter, operands, product.depth);

  const Index rows_at_once =
      std::clamp<Index>(product.rows, tuning::kCohortSlots, tuning::kChunkRows);
  Arena measure;
  const InputProduct unused(cell, rows_at_once, {}, measure);
  emitter.add_step(
      {EncodedJob::run},
      EncodedJob{&cell, emitter.keep(std::vector<Index>(rows.begin(), rows.end())), product.rows,
                 rows_at_once, emitter.take_scratch(measure.used() / Index{sizeof(float)}),
                 product.results, product.stride, product.rectifier, emitter.keep(slopes)});
  emitter.allow_jointly(EncodedJob::run_jointly, product.rows, cell.input.bytes());
}

}  // namespace raggedrnn::detail::plan
