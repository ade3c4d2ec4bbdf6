#include "engine/pass.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "engine/dense_rows.h"
#include "engine/recurrence.h"
#include "kernels/tuning.h"
#include "platform/float_mode.h"

namespace raggedrnn::detail {
namespace {

using tuning::kChunkRows;
using tuning::kMostGroupSequences;
static_assert(kChunkRows >= kMostGroupSequences);

Recurrence::Capacity capacity_for(Group group) {
  const Index slots = std::ssize(group);
  return {slots, std::min<Index>(kChunkRows, slots * group.front().length)};
}

/// Consecutive steps whose input rows are multiplied together.
struct Chunk {
  int steps = 0;
  int rows = 0;
  std::array<int, kChunkRows> alive;  ///< How many sequences each step has.
  std::array<Index, kChunkRows> input_offsets;
  std::array<Index, kChunkRows> output_offsets;
};

/// Walks through the rows of a group, step by step. Going backward, step 0 of each sequence is its
/// own last row, so in both directions all sequences start together.
class ChunkPlanner {
 public:
  ChunkPlanner(const Pass& pass, Group group) : pass_(pass), group_(group) {
    for (Index slot = 0; const Sequence& sequence : group) {
      if (sequence.length == 0) break;
      const Index first = pass.backward ? sequence.length - 1 : 0;
      input_starts_[slot] = pass.input.rows(sequence, first);
      output_starts_[slot++] = pass.output.rows(sequence, first);
    }
  }

  /// Fills the chunk with as many of the next steps as fit. It has none after the last.
  void plan(Chunk& chunk) {
    int steps = 0;
    int rows = 0;
    for (;; ++step_) {
      while (!group_.empty() && group_.back().length <= step_) {
        group_ = group_.first(group_.size() - 1);
      }
      if (group_.empty() || rows + std::ssize(group_) > kChunkRows) break;
      place(pass_.input.rows, input_starts_.data(), &chunk.input_offsets[rows]);
      place(pass_.output.rows, output_starts_.data(), &chunk.output_offsets[rows]);
      rows += chunk.alive[steps++] = static_cast<int>(group_.size());
    }
    chunk.steps = steps;
    chunk.rows = rows;
  }

 private:
  void place(const RowMap map, const Index* starts, Index* offsets) const {
    const Group group = group_;
    const Index step = step_;
    if (map.step_rows == nullptr) {
      const Index moved = (pass_.backward ? -step : step) * map.per_step;
      for (Index slot = 0; slot < std::ssize(group); ++slot) offsets[slot] = starts[slot] + moved;
      return;
    }
    for (const Sequence& sequence : group) {
      *offsets++ = map(sequence, pass_.backward ? sequence.length - 1 - step : step);
    }
  }

  const Pass& pass_;
  Group group_;  ///< Those that have not ended.
  Index step_ = 0;
  std::array<Index, kMostGroupSequences> input_starts_;
  std::array<Index, kMostGroupSequences> output_starts_;
};

/// The memory of a chunk's rows, for the products of the chunk before it to fetch. The CPU's own
/// prefetcher cannot follow so many sequences, but does take over within a long row.
class RowFetcher {
 public:
  kernels::Lookahead* list(const Pass& pass, const Chunk& chunk) {
    std::uintptr_t* end = pieces_.data();
    const auto add = [&](const auto& columns, const auto& offsets, Index width) {
      const Index size = size_of(columns.first_row.type);
      const auto base = reinterpret_cast<std::uintptr_t>(columns.first_row.data);
      for (Index piece = 0; piece < kMostPieces && piece * kPieceBytes < width * size; ++piece) {
        for (const Index offset : std::span(offsets).first(chunk.rows)) {
          *end++ = base + offset * size + piece * kPieceBytes;
        }
      }
    };
    add(pass.input, chunk.input_offsets, pass.cell->inputs);
    add(pass.output, chunk.output_offsets, pass.cell->outputs);
    lookahead_ = {pieces_.data(), end};
    return &lookahead_;
  }

 private:
  static constexpr Index kPieceBytes = kernels::Lookahead::kPieceBytes;
  static constexpr Index kMostPieces = 2;  ///< Of one row.

  std::array<std::uintptr_t, 2 * kMostPieces * kChunkRows> pieces_;
  kernels::Lookahead lookahead_;
};

/// Whether to prefetch each chunk's rows during the chunk before it. The list of what to fetch
/// serves one thread, so a pass that shares its steps does without.
bool gains_from_fetching(const Pass& pass, Group group) {
  const Index width = pass.cell->outputs;
  return std::ssize(group) * group.front().length * width >= tuning::kLeastValuesToPrefetch &&
         width >= tuning::kLeastWidthToPrefetch && pass.crew.size() == 1;
}

void run_dense_pass(const Pass& pass, Group group, Arena& arena, Progress& progress) {
  DenseRows dense(*pass.cell, kChunkRows, pass.crew, arena);
  std::array<Index, kChunkRows> inputs, addends, outputs;
  int rows = 0;
  const auto flush = [&] {
    dense.input().multiply(pass.input.first_row, inputs.data(), rows, nullptr);
    if (pass.addend)
      dense.add(static_cast<const float*>(pass.addend->first_row.data), addends.data(), rows);
    dense.write(pass.output.first_row, outputs.data(), rows);
    return !progress.stop_after(std::exchange(rows, 0) * pass.cell->work_per_row);
  };
  for (const Sequence& sequence : group) {
    for (Index step = 0; step < sequence.length; ++step) {
      inputs[rows] = pass.input.rows(sequence, step);
      outputs[rows] = pass.output.rows(sequence, step);
      if (pass.addend) addends[rows] = pass.addend->rows(sequence, step);
      if (++rows == kChunkRows && !flush()) return;
    }
  }
  if (rows > 0) flush();
}

}  // namespace

Index pass_scratch_bytes(const PackedCell& cell, Group group) noexcept {
  Arena measure;
  if (cell.is_dense()) {
    const DenseRows unused(cell, kChunkRows, {}, measure);
  } else {
    const Recurrence unused(cell, capacity_for(group), {}, measure);
  }
  return measure.used();
}

void run_pass(const Pass& pass, Group group, std::byte* scratch, Progress& progress) {
  const FlushSubnormals flush;
  Arena arena(scratch);
  if (pass.cell->is_dense()) return run_dense_pass(pass, group, arena, progress);
  Recurrence recurrence(*pass.cell, capacity_for(group), pass.crew, arena);

  for (Index slot = 0; slot < std::ssize(group); ++slot) {
    recurrence.clear_state(slot);
    if (pass.initial.output) recurrence.set_output(slot, pass.initial.output->of(group[slot]));
    if (pass.initial.memory) recurrence.set_memory(slot, pass.initial.memory->of(group[slot]));
  }

  const bool fetches = gains_from_fetching(pass, group);
  RowFetcher fetcher;
  ChunkPlanner planner(pass, group);
  std::array<Chunk, 2> chunks;
  planner.plan(chunks[0]);
  for (int turn = 0; chunks[turn].steps > 0; turn = 1 - turn) {
    const Chunk& chunk = chunks[turn];
    planner.plan(chunks[1 - turn]);
    if (fetches) recurrence.look_ahead(fetcher.list(pass, chunks[1 - turn]));
    recurrence.multiply_inputs(pass.input.first_row, chunk.input_offsets.data(), chunk.rows);
    const Index* output_offsets = chunk.output_offsets.data();
    for (int done = 0, count = 0; done < chunk.steps; done += count) {
      const int alive = chunk.alive[done];
      count = alive == chunk.alive[chunk.steps - 1] ? chunk.steps - done : 1;
      recurrence.take_steps(count, alive, pass.output.first_row, output_offsets);
      output_offsets += Index{count} * alive;
      if (progress.stop_after(Index{count} * alive * pass.cell->work_per_row)) return;
    }
  }

  for (Index slot = 0; slot < std::ssize(group); ++slot) {
    if (pass.final.output) recurrence.get_output(slot, pass.final.output->of(group[slot]));
    if (pass.final.memory) recurrence.get_memory(slot, pass.final.memory->of(group[slot]));
  }
}

}  // namespace raggedrnn::detail
