// One cell at work: the states of some sequences, and the sweeps that advance them.
#pragma once

#include <optional>
#include <span>

#include "engine/input_product.h"
#include "engine/packed_cell.h"
#include "kernels/table.h"
#include "platform/memory.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// Each sequence has a slot. All memory comes from an arena, so no member allocates, and only
/// the crew's executor can throw. The caller holds a FlushSubnormals.
class Recurrence {
 public:
  struct Capacity {
    Index slots;       ///< Sequences that advance together.
    Index rows;        ///< Input rows that are multiplied at once; at least `slots`.
    Index chosen = 0;  ///< Slots that can be gathered.
  };

  /// With an arena that only measures, the object must not be used.
  Recurrence(const PackedCell& cell, Capacity capacity, Crew crew, Arena& arena) noexcept;

  /// A slot's state is its latest output and its memory. Clear it before setting either.
  void clear_state(Index slot) noexcept;
  void set_output(Index slot, ConstStrided from) noexcept;
  void get_output(Index slot, Strided to) const noexcept;
  void set_memory(Index slot, ConstStrided from) noexcept;
  void get_memory(Index slot, Strided to) const noexcept;

  /// Its output, and from the cell's `memory_start` on its memory.
  float* state(Index slot) const noexcept { return state_ + slot * state_stride_; }

  /// Until `scatter`, these slots stand in for the first ones.
  void gather(std::span<const Index> slots) noexcept;
  void scatter(std::span<const Index> slots) noexcept;

  /// Later products fetch this memory as they go. It is for one thread only.
  void look_ahead(kernels::Lookahead* lookahead) noexcept { lookahead_ = lookahead; }

  /// Multiplies the input rows of the next steps by the input weights. They are at these offsets
  /// from `input`: first each slot's row for one step, then for the next.
  void multiply_inputs(ConstStrided input, const Index* offsets, int rows);

  /// An optional head start on the next step, to call before any other weights are read. It does
  /// the half of the recurrent product whose weights the last step left in the cache.
  void begin_step(int slots) noexcept;

  /// Advances the first `slots` states over their next `count` input rows, and writes their outputs
  /// at these offsets from `output`.
  void take_steps(int count, int slots, Strided output, const Index* offsets);

 private:
  /// One part of every slot, for the next step.
  struct Rows {
    float* first;
    Index stride;
    const Index* offsets;  ///< Multiples of the stride.
  };

  Rows rows_of(Part part) const noexcept;
  void round_state(Index slot) noexcept;
  kernels::Product product_of(const Sweep& sweep, int slots) noexcept;
  kernels::Step step_of(const Sweep& sweep, Strided output, const Index* offsets) const noexcept;
  void step(int slots, Strided output, const Index* offsets);
  void multiply_half(bool second) noexcept;

  const PackedCell* cell_;
  Crew crew_;
  Index state_stride_;

  InputProduct input_;
  Index* input_offsets_;
  float* state_;
  Index* state_offsets_;
  kernels::Operands state_operands_;
  float* begun_sums_;
  /// Room for gathered slots, or else all slots while some are gathered. It lies behind what every
  /// step uses: beside `state_`, it cost an LSTM of 32 units 2.5 %.
  float* other_state_;
  std::optional<kernels::Product> begun_;

  kernels::Lookahead* lookahead_ = nullptr;
  Index next_row_ = 0;  ///< Of the input's sums.
  bool mirror_step_ = false;
};

}  // namespace raggedrnn::detail
