// One cell's pass over one group of sequences: the unit of work that a thread takes.
#pragma once

#include <optional>

#include "engine/model.h"
#include "engine/schedule.h"
#include "threads/crew.h"
#include "threads/interruption.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// The columns of an array that a cell reads or writes, in any of its rows.
template <class Void>
struct Columns {
  BasicStrided<Void> first_row;
  RowMap rows;

  BasicStrided<Void> of(const Sequence& sequence, Index step = 0) const noexcept {
    return first_row.at(rows(sequence, step));
  }
};

/// Where a cell's states are among the caller's. An absent part is zero, or is not wanted.
template <class Void>
struct StateColumns {
  std::optional<Columns<Void>> output;
  std::optional<Columns<Void>> memory;
};

struct Pass {
  const PackedCell* cell;
  bool backward;
  Columns<const void> input;
  Columns<void> output;
  StateColumns<const void> initial;
  StateColumns<void> final;
  Crew crew;
  std::optional<Columns<const void>> addend;  ///< For a skip: f32 rows to add to its sums.
};

/// Does not grow with the lengths of the sequences, beyond a fixed size.
Index pass_scratch_bytes(const PackedCell& cell, Group group) noexcept;

void run_pass(const Pass& pass, Group group, std::byte* scratch, Progress& progress);

}  // namespace raggedrnn::detail
