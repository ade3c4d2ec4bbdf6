// One cell's pass over one group of sequences: the unit of work that a thread takes.
#pragma once

#include <optional>

#include "gru/model.h"
#include "gru/schedule.h"
#include "runtime/interruption.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// The columns of an array that a cell reads or writes, in any of its rows.
template <class Void>
struct Columns {
  BasicRun<Void> run;
  RowMap rows;
};

struct Pass {
  const PackedCell* cell;
  Columns<const void> input;
  Columns<void> output;
  std::optional<Columns<const void>> initial_state;
  std::optional<Columns<void>> final_state;
};

/// The most sequences in a group. That is plenty to amortise the weights, and twice as many cost up
/// to 5 %, since their scratch crowds the weights out of L2.
inline constexpr Index kMostGroupSequences = 32;

/// Does not grow with the lengths of the sequences, beyond a fixed size.
Index pass_scratch_bytes(const PackedCell& cell, Group group) noexcept;

void run_pass(const Pass& pass, Group group, std::byte* scratch, Progress& progress) noexcept;

}  // namespace raggedrnn::detail
