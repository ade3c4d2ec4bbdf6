#include "gru/recurrence.h"

#include <algorithm>

namespace raggedrnn::detail {
namespace {

/// A tanh cell keeps its state within [-1, 1], so in int8 its scale never changes.
constexpr float kLeastStateRange = 1;

/// Beginning a step early gains nothing with more slots, whose arithmetic takes longer than reading
/// the weights, or with weights that fit the L1 cache.
constexpr Index kMostEarlySlots = 4;
constexpr Index kLeastEarlyBytes = Index{32} << 10;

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
                                    kLeastStateRange, cell.arithmetic.grid)),
      sums_(
          arena.take<float>(std::min(capacity.slots, kMostEarlySlots) * 3 * padded_hidden(cell))) {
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
  kernels.multiply({input_operands_, rows, cell_->input.weights(), mirror_projection_},
                   cell_->input.area(rows), projected_, projected_stride_);
  mirror_projection_ = !mirror_projection_;
  next_row_ = 0;
}

kernels::Product Recurrence::recurrent_product(int slots) noexcept {
  const PackedMatrix& weights = cell_->recurrent;
  kernels::Product product{state_operands_, slots, weights.weights(), mirror_step_};
  // f32 states are operands as they lie, unless the step changes some before it has read all.
  const bool read_first = cell_->reset == Reset::before ||
                          Index{slots} * weights.weights()->strip_count <= kernels::kBlockVectors;
  if (cell_->arithmetic.precision == Precision::f32 && read_first) {
    product.operands.rows = reinterpret_cast<std::byte*>(state_);
    product.operands.row_bytes = state_stride_ * Index{sizeof(float)};
  } else {
    cell_->kernels->encode({state_, state_offsets_}, slots, static_cast<int>(cell_->hidden),
                           state_operands_);
  }
  return product;
}

void Recurrence::multiply_half(bool second) noexcept {
  const int strips = begun_->weights->strip_count;
  const int first = second ? strips / 2 : 0;
  const Index lanes = cell_->kernels->lanes;
  cell_->kernels->multiply(*begun_, {0, begun_->rows, first, second ? strips - first : strips / 2},
                           sums_ + first * lanes, strips * lanes);
}

void Recurrence::begin_step(int slots) noexcept {
  if (cell_->reset == Reset::before || slots > kMostEarlySlots ||
      cell_->recurrent.bytes() < kLeastEarlyBytes)
    return;
  begun_ = recurrent_product(slots);
  multiply_half(mirror_step_);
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
  if (begun_) {
    multiply_half(!mirror_step_);
    kernels.finish_reset_after(step, cell_->recurrent.area(slots), sums_);
    begun_.reset();
  } else if (cell_->reset == Reset::after) {
    kernels.step_reset_after(recurrent_product(slots), step);
  } else {
    kernels.gates_reset_before(recurrent_product(slots), step);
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
