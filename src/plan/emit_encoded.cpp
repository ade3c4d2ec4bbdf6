// Products in bf16, int8 and int16, which the engine's own kernels run.
#include <algorithm>

#include "cells/dense.h"
#include "engine/input_product.h"
#include "kernels/tuning.h"
#include "plan/emit.h"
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

}  // namespace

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
