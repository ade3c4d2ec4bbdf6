// One cell at work: the states of some sequences, and the kernels that advance them.
#pragma once

#include <optional>

#include "gru/model.h"
#include "kernels/table.h"
#include "runtime/memory.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// For a step whose new states are wanted nowhere else.
inline constexpr Run kNoOutput{nullptr, DataType::f32};

/// Lives in memory from an arena, and never allocates. The caller holds a FlushSubnormals.
class Recurrence {
 public:
  struct Capacity {
    Index slots;  ///< Sequences that advance together.
    Index rows;   ///< Input rows projected at once; at least `slots`.
  };

  /// With an arena that only measures, the object must not be used.
  Recurrence(const PackedCell& cell, Capacity capacity, Arena& arena) noexcept;

  const PackedCell& cell() const noexcept { return *cell_; }

  /// The states as the input of another layer.
  ConstRun states() const noexcept { return {state_, DataType::f32}; }
  const Index* state_offsets() const noexcept { return state_offsets_; }

  void clear_state(Index slot) noexcept;
  void set_state(Index slot, ConstRun from) noexcept;
  void get_state(Index slot, Run to) const noexcept;

  /// Multiplies input rows, at these offsets from `input`, by the input weights. They are the rows
  /// of the next steps, step by step and slot by slot.
  void project(ConstRun input, const Index* offsets, int rows) noexcept;

  /// May do half of the next step's recurrent product: that half whose weights the last step read
  /// last, and so left in the cache. It is optional, and comes before other weights are read.
  void begin_step(int slots) noexcept;

  /// Advances the first `slots` states over the next projected rows, and writes them at these
  /// offsets from `output`.
  void step(int slots, Run output, const Index* offsets) noexcept;

 private:
  float* state(Index slot) const noexcept { return state_ + slot * state_stride_; }
  void read(ConstRun from, Index count, float* to) const noexcept;
  void round_state(Index slot) noexcept;
  kernels::Product recurrent_product(int slots) noexcept;
  void multiply_half(bool second) noexcept;

  const PackedCell* cell_;
  Index projected_stride_;
  Index state_stride_;

  float* gathered_;  ///< Input rows that the kernels cannot read as they are, in f32.
  Index* gathered_offsets_;
  kernels::Operands input_operands_;
  float* projected_;
  float* state_;
  Index* state_offsets_;
  kernels::Operands state_operands_;
  float* sums_;  ///< Of a step that has begun.
  std::optional<kernels::Product> begun_;

  Index next_row_ = 0;
  bool mirror_projection_ = false;
  bool mirror_step_ = false;
};

}  // namespace raggedrnn::detail
