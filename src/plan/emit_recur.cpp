// The steps of a recurrence, after its input product. Each step's h gets a row of its own, where
// the next step and all later readers find it.
#include <algorithm>

#include "engine/packed_cell.h"
#include "kernels/tuning.h"
#include "plan/emit.h"
#include "plan/precision.h"
#include "plan/vectors.h"

namespace raggedrnn::detail::plan {
namespace {

/// The engine's sweeps, for a batch of sequences.
struct SweepsJob {
  /// Rows for the sequences, with the offset of each.
  struct Batch : Rows {
    const Index* offsets;
  };

  const PackedCell* cell;
  Index steps;
  int batch;
  Batch sums;
  Batch first_state;
  Batch outputs;
  Address memory;  ///< With the stride of the two above.
  Address scratch;

  static void run(const void* erased, float* arena) noexcept {
    const auto& job = *static_cast<const SweepsJob*>(erased);
    job.take_steps(arena, job.batch * job.sums.stride, job.batch * job.outputs.stride);
  }

  /// Each sequence in turn makes a batch with its like in the other arenas.
  static void run_jointly(const void* erased, const kernels::Arenas& arenas) noexcept {
    const auto& job = *static_cast<const SweepsJob*>(erased);
    for (Index row = 0; row < job.batch; ++row) {
      const auto across = [&](Address first, Index stride) {
        return Batch{{static_cast<Address>(first + row * stride), arenas.stride}, arenas.offsets};
      };
      SweepsJob joint = job;
      joint.batch = arenas.count;
      for (Batch* rows : {&joint.sums, &joint.first_state, &joint.outputs}) {
        *rows = across(rows->first, rows->stride);
      }
      joint.memory = across(job.memory, job.outputs.stride).first;
      joint.take_steps(arenas.first, job.batch * job.sums.stride, job.batch * job.outputs.stride);
    }
  }

  void take_steps(float* arena, Index sums_per_step, Index outputs_per_step) const noexcept {
    Batch input = sums;
    Batch state = first_state;
    Batch output = outputs;
    for (Index t = 0; t < steps; ++t) {
      Batch work = input;
      work.first += static_cast<Address>(cell->padded_units);
      for (const Sweep& each : cell->sweeps) {
        const Batch& target = each.target == detail::Part::output ? output : work;
        const kernels::Step step{
            &each.finishing,      arena + input.first, input.stride,
            arena + state.first,  state.stride,        arena + memory,
            arena + target.first, target.stride,       {nullptr, target.offsets}};
        sweep(each, each.source == detail::Part::output ? state : work, step, t % 2 == 1, arena);
      }
      state = output;
      output.first += static_cast<Address>(outputs_per_step);
      input.first += static_cast<Address>(sums_per_step);
    }
  }

  void sweep(const Sweep& sweep, const Batch& source, const kernels::Step& step, bool mirrored,
             float* arena) const noexcept {
    Arena room(reinterpret_cast<std::byte*>(arena + scratch));
    kernels::Operands operands = cell->take_state_operands(room, batch);
    if (sweep.weights.is_f32()) {
      operands.rows = reinterpret_cast<std::byte*>(arena + source.first);
      operands.row_bytes = source.stride * Index{sizeof(float)};
    } else {
      sweep.encode({arena + source.first, source.offsets}, batch, operands);
    }
    const PackedMatrix& form = sweep.weights.form_for(batch);
    form.kernels().sweep({operands, batch, form.weights(), mirrored}, form.area(batch), step);
  }
};

void emit_sweeps(Emitter& emitter, const Node& node, const Recur& recur) {
  PlainCell plain = recur.cells.front();
  const PlainMatrix& recurrent = plain.sweeps.front().weights;
  const Precision precision =
      precision_for(recur.precision.value_or(emitter.precision), recur.batch, recurrent.values,
                    recurrent.rows, emitter.isa);
  plain.input.rows = 1;  // Its product is done already.
  plain.input.values.resize(plain.input.columns);
  const Arithmetic arithmetic(precision);
  const auto& cell = emitter.own<PackedCell>(
      plain, arithmetic, choose_for(plain, arithmetic, {Precision::f32, precision}, emitter.isa));

  const Index rows = recur.steps * recur.batch;
  const Index stride = std::max(cell.padded_units, cell.memory_start);
  const Rows outputs{emitter.take_results((rows + (cell.memory > 0 ? recur.batch : 0)) * stride),
                     stride};
  const Rows memory{static_cast<Address>(outputs.first + rows * stride), stride};
  emitter.place(std::span(node.results).first(rows * cell.outputs), outputs.first, cell.outputs,
                stride);
  emitter.place(std::span(node.results).subspan(rows * cell.outputs), memory.first, cell.memory,
                stride);

  auto state = find_rows(emitter, node.operands[1], cell.outputs);
  // The gates find an LSTM's c by the stride of h.
  if (!state || (cell.memory > 0 && recur.batch > 1 && state->stride != stride)) {
    state = {emitter.take_scratch(recur.batch * stride), stride};
    copy_to(emitter, node.operands[1], cell.outputs, *state);
  }
  if (cell.memory > 0) copy_to(emitter, node.operands[2], cell.memory, memory);

  const auto batch_of = [&](Rows of_step) {
    std::vector<Index> offsets(recur.batch);
    for (Index row = 0; row < recur.batch; ++row) offsets[row] = row * of_step.stride;
    return SweepsJob::Batch{of_step, emitter.keep(offsets)};
  };
  Arena measure;
  cell.take_state_operands(measure, std::max<Index>(recur.batch, tuning::kCohortSlots));
  const Rows sums = rows_of(emitter, node.operands[0], std::ssize(node.operands[0]) / rows);
  emitter.add_step(
      {SweepsJob::run},
      SweepsJob{&cell, recur.steps, static_cast<int>(recur.batch), batch_of(sums), batch_of(*state),
                batch_of(outputs), cell.memory > 0 ? memory.first : outputs.first,
                emitter.take_scratch(measure.used() / Index{sizeof(float)})});
  Index weight_bytes = 0;
  for (const Sweep& sweep : cell.sweeps) weight_bytes += sweep.weights.bytes();
  emitter.allow_jointly(SweepsJob::run_jointly, recur.batch, weight_bytes);
}

/// As kernels::BraidJob has them.
std::vector<float> braided_weights(const Recur& recur, Index width, Index lanes) {
  const Index units = recur.cells.front().units;
  const Index gates = recur.cells.front().input.columns / units;
  std::vector<float> weights((1 + std::max<Index>(units, kernels::kQuad)) * gates * width);
  for (Index n = 0; n < std::ssize(recur.cells); ++n) {
    const PlainMatrix& matrix = recur.cells[n].sweeps.front().weights;
    for (Index column = 0; column < matrix.columns; ++column) {
      const Index lane = n * recur.padded_units + column % units;
      float* to = &weights[(lane / lanes * gates + column / units) * lanes + lane % lanes];
      *to = matrix.bias[column];
      for (Index k = 0; k < units; ++k)
        to[(1 + k) * gates * width] = matrix.values[k * matrix.columns + column];
    }
  }
  return weights;
}

void emit_braid(Emitter& emitter, const Node& node, const Recur& recur) {
  const Index units = recur.cells.front().units;
  const Index count = std::ssize(recur.cells);
  const Index width = round_up(count * recur.padded_units, emitter.lanes);
  const Address outputs = emitter.take_results((2 + recur.steps) * width);
  const auto memory = static_cast<Address>(outputs + (1 + recur.steps) * width);

  // A cell's results are its outputs and then any c, just as its rows are.
  const Index results_each = std::ssize(node.results) / count;
  for (Index n = 0; n < count; ++n) {
    emitter.place(std::span(node.results).subspan(n * results_each, results_each),
                  static_cast<Address>(outputs + width + n * recur.padded_units), units, width);
  }
  // Spare lanes start from zero and stay there, since cells in quads multiply them too.
  for (std::size_t part = 1; part < node.operands.size(); ++part) {
    Elements row(width, graph::kZero);
    for (Index n = 0; n < count; ++n)
      std::copy_n(&node.operands[part][n * units], units, &row[n * recur.padded_units]);
    copy_to(emitter, row, width, {part == 1 ? outputs : memory, width});
  }
  const Rows sums = rows_of(emitter, node.operands[0], std::ssize(node.operands[0]));
  emitter.add_step(recur.braid, {emitter.keep(braided_weights(recur, width, emitter.lanes)),
                                 static_cast<int>(units),
                                 static_cast<int>(ceil_div(recur.padded_units, emitter.lanes)),
                                 static_cast<int>(recur.steps), sums.first, outputs, memory});
}

}  // namespace

void emit(Emitter& emitter, const Node& node, const Recur& recur) {
  (recur.braid.run != nullptr ? emit_braid : emit_sweeps)(emitter, node, recur);
}

}  // namespace raggedrnn::detail::plan
