#include "gru/pass.h"

#include <algorithm>
#include <array>

#include "gru/recurrence.h"
#include "runtime/float_mode.h"

namespace raggedrnn::detail {
namespace {

/// Input rows are projected this many at a time: enough to make a full matrix product of even one
/// sequence, and few enough that the result is still in cache when its steps come.
constexpr int kChunkRows = 64;
static_assert(kChunkRows >= kMostGroupSequences);

Recurrence::Capacity capacity_for(Group group) {
  const Index slots = std::ssize(group);
  return {slots, std::min<Index>(kChunkRows, slots * group.front().length)};
}

/// Consecutive steps whose rows are projected together.
struct Chunk {
  int steps = 0;
  int rows = 0;
  std::array<int, kChunkRows> alive;  ///< By step.
  std::array<Index, kChunkRows> input_offsets;
  std::array<Index, kChunkRows> output_offsets;
};

/// Fills the chunk with as many whole steps as fit, from `step` on. All sequences start together in
/// either direction, each at its own end when going backward.
void plan_chunk(const Pass& pass, Group group, Index step, Chunk& chunk) {
  chunk.steps = chunk.rows = 0;
  for (;; ++step) {
    while (!group.empty() && group.back().length <= step) group = group.first(group.size() - 1);
    if (group.empty() || chunk.rows + std::ssize(group) > kChunkRows) return;
    chunk.alive[chunk.steps++] = static_cast<int>(group.size());
    for (const Sequence& sequence : group) {
      const Index position = pass.cell->backward ? sequence.length - 1 - step : step;
      chunk.input_offsets[chunk.rows] = pass.input.rows(sequence, position);
      chunk.output_offsets[chunk.rows++] = pass.output.rows(sequence, position);
    }
  }
}

template <class Void>
BasicRun<Void> state_of(const Sequence& sequence, const Columns<Void>& states) {
  return states.run.at(states.rows(sequence, 0));
}

}  // namespace

Index pass_scratch_bytes(const PackedCell& cell, Group group) noexcept {
  Arena measure;
  const Recurrence unused(cell, capacity_for(group), measure);
  return measure.used();
}

void run_pass(const Pass& pass, Group group, std::byte* scratch, Progress& progress) noexcept {
  const FlushSubnormals flush;
  Arena arena(scratch);
  Recurrence recurrence(*pass.cell, capacity_for(group), arena);

  for (Index slot = 0; slot < std::ssize(group); ++slot) {
    if (pass.initial_state) {
      recurrence.set_state(slot, state_of(group[slot], *pass.initial_state));
    } else {
      recurrence.clear_state(slot);
    }
  }

  Chunk chunk;
  for (Index step = 0; step < group.front().length; step += chunk.steps) {
    plan_chunk(pass, group, step, chunk);
    recurrence.project(pass.input.run, chunk.input_offsets.data(), chunk.rows);
    const Index* output_offsets = chunk.output_offsets.data();
    for (const int alive : std::span(chunk.alive).first(chunk.steps)) {
      recurrence.step(alive, pass.output.run, output_offsets);
      output_offsets += alive;
      if (progress.stop_after(alive * pass.cell->work_per_row)) return;
    }
  }

  if (!pass.final_state) return;
  for (Index slot = 0; slot < std::ssize(group); ++slot) {
    recurrence.get_state(slot, state_of(group[slot], *pass.final_state));
  }
}

}  // namespace raggedrnn::detail
