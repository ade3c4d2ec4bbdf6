#include "gru/recurrence.h"

#include <algorithm>

namespace raggedrnn::detail {
namespace {

/// A tanh cell keeps its state within [-1, 1], so in int8 its scale never changes.
constexpr float kLeastStateRange = 1;

Index padded_hidden(const PackedCell& cell) { return round_up(cell.hidden, cell.kernels->lanes); }

template <class Void>
bool suits_kernels(const BasicRun<Void>& run) {
  return run.stride == 1 && run.type != DataType::u8;
}

Index float_stride(Index width) {
  constexpr Index kSize = sizeof(float);
  return staggered(width * kSize) / kSize;
}

}  // namespace

Recurrence::Recurrence(const PackedCell& cell, Capacity capacity, Arena& arena) noexcept
    : cell_(&cell),
      projected_stride_(float_stride(3 * padded_hidden(cell))),
      state_stride_(float_stride(padded_hidden(cell))),
      gathered_(arena.take<float>(capacity.rows * cell.inputs)),
      gathered_offsets_(arena.take<Index>(capacity.rows)),
      input_operands_(take_operands(arena, capacity.rows, cell.inputs, *cell.kernels, kLeastRange,
                                    cell.arithmetic.grid)),
      projected_(arena.take<float>(capacity.rows * projected_stride_)),
      state_(arena.take<float>(capacity.slots * state_stride_)),
      state_offsets_(arena.take<Index>(capacity.slots)),
      state_operands_(take_operands(arena, capacity.slots, cell.hidden, *cell.kernels,
                                    kLeastStateRange, cell.arithmetic.grid)) {
  if (state_offsets_ == nullptr) return;
  for (Index slot = 0; slot < capacity.slots; ++slot) state_offsets_[slot] = slot * state_stride_;
}

void Recurrence::read(ConstRun from, Index count, float* to) const noexcept {
  if (from.type == DataType::u8) {
    read_codes(*cell_->kernels, cell_->arithmetic.grid, from, count, to);
  } else {
    read_floats(*cell_->vector_kernels, from, count, to);
  }
}

void Recurrence::round_state(Index slot) noexcept {
  if (!cell_->arithmetic.rounds_state) return;
  cell_->kernels->round(state(slot), cell_->hidden, cell_->arithmetic.grid);
}

void Recurrence::clear_state(Index slot) noexcept {
  std::fill_n(state(slot), state_stride_, 0.0F);
  round_state(slot);  // A grid need not have a code for zero.
}

void Recurrence::set_state(Index slot, ConstRun from) noexcept {
  std::fill(state(slot) + cell_->hidden, state(slot + 1), 0.0F);
  read(from, cell_->hidden, state(slot));
  round_state(slot);
}

void Recurrence::get_state(Index slot, Run to) const noexcept {
  if (to.type == DataType::u8) {
    write_codes(*cell_->kernels, cell_->arithmetic.grid, state(slot), cell_->hidden, to);
  } else {
    write_floats(*cell_->vector_kernels, state(slot), cell_->hidden, to);
  }
}

void Recurrence::project(ConstRun input, const Index* offsets, int rows) noexcept {
  kernels::Rows<const void> values{input.data, offsets, input.type == DataType::bf16};
  if (!suits_kernels(input)) {
    for (Index row = 0; row < rows; ++row) {
      gathered_offsets_[row] = row * cell_->inputs;
      read(input.at(offsets[row]), cell_->inputs, gathered_ + gathered_offsets_[row]);
    }
    values = {gathered_, gathered_offsets_};
  }
  const kernels::GruKernels& kernels = *cell_->kernels;
  kernels.encode(values, rows, static_cast<int>(cell_->inputs), input_operands_);
  kernels.project({input_operands_, rows, cell_->input.weights(), mirror_projection_}, projected_,
                  projected_stride_);
  mirror_projection_ = !mirror_projection_;
  next_row_ = 0;
}

void Recurrence::step(int slots, Run output, const Index* offsets) noexcept {
  const bool direct = suits_kernels(output) && !cell_->arithmetic.rounds_state;
  const kernels::Step step{
      .projected = projected_ + next_row_ * projected_stride_,
      .projected_stride = projected_stride_,
      .state = state_,
      .state_stride = state_stride_,
      .output = {direct ? output.data : nullptr, offsets, output.type == DataType::bf16},
      .hidden = static_cast<int>(cell_->hidden),
      .relu = cell_->activation == Activation::relu,
  };
  const kernels::GruKernels& kernels = *cell_->kernels;
  const kernels::Product recurrent{state_operands_, slots, cell_->recurrent.weights(),
                                   mirror_step_};
  kernels.encode({state_, state_offsets_}, slots, step.hidden, state_operands_);
  if (cell_->reset == Reset::after) {
    kernels.step_reset_after(recurrent, step);
  } else {
    kernels.gates_reset_before(recurrent, step);
    kernels.encode_reset_state(step, slots, state_operands_);
    kernels.candidate_reset_before(
        {state_operands_, slots, cell_->candidate.weights(), mirror_step_}, step);
  }
  if (!direct) {
    for (Index slot = 0; slot < slots; ++slot) {
      round_state(slot);
      get_state(slot, output.at(offsets[slot]));
    }
  }
  mirror_step_ = !mirror_step_;
  next_row_ += slots;
}

}  // namespace raggedrnn::detail
