#include "engine/pass.h"

#include <algorithm>
#include <array>

#include "engine/recurrence.h"
#include "runtime/float_mode.h"

namespace raggedrnn::detail {
namespace {

/// Input rows are multiplied this many at a time. That is enough for tall tiles even with one
/// sequence, and few enough that the sums are still in the cache when their steps come.
constexpr int kChunkRows = 64;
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

/// Fills the chunk with as many whole steps as fit, from `step` on. Going backward, step 0 of each
/// sequence is its own last row, so in both directions all sequences start together.
void plan_chunk(const Pass& pass, Group group, Index step, Chunk& chunk) {
  chunk.steps = chunk.rows = 0;
  for (;; ++step) {
    while (!group.empty() && group.back().length <= step) group = group.first(group.size() - 1);
    if (group.empty() || chunk.rows + std::ssize(group) > kChunkRows) return;
    chunk.alive[chunk.steps++] = static_cast<int>(group.size());
    for (const Sequence& sequence : group) {
      const Index position = pass.backward ? sequence.length - 1 - step : step;
      chunk.input_offsets[chunk.rows] = pass.input.rows(sequence, position);
      chunk.output_offsets[chunk.rows++] = pass.output.rows(sequence, position);
    }
  }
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
    recurrence.clear_state(slot);
    if (pass.initial.output) recurrence.set_output(slot, pass.initial.output->of(group[slot]));
    if (pass.initial.memory) recurrence.set_memory(slot, pass.initial.memory->of(group[slot]));
  }

  Chunk chunk;
  for (Index step = 0; step < group.front().length; step += chunk.steps) {
    plan_chunk(pass, group, step, chunk);
    recurrence.multiply_inputs(pass.input.first_row, chunk.input_offsets.data(), chunk.rows);
    const Index* output_offsets = chunk.output_offsets.data();
    for (const int alive : std::span(chunk.alive).first(chunk.steps)) {
      recurrence.step(alive, pass.output.first_row, output_offsets);
      output_offsets += alive;
      if (progress.stop_after(alive * pass.cell->work_per_row)) return;
    }
  }

  for (Index slot = 0; slot < std::ssize(group); ++slot) {
    if (pass.final.output) recurrence.get_output(slot, pass.final.output->of(group[slot]));
    if (pass.final.memory) recurrence.get_memory(slot, pass.final.memory->of(group[slot]));
  }
}

}  // namespace raggedrnn::detail
