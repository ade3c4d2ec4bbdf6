#include "engine/recurrence.h"

#include <algorithm>
#include <utility>

#include "engine/sharing.h"
#include "kernels/tuning.h"

namespace raggedrnn::detail {

Recurrence::Recurrence(const PackedCell& cell, Capacity capacity, Crew crew, Arena& arena) noexcept
    : cell_(&cell),
      crew_(crew),
      state_stride_(float_stride(cell.memory_start + cell.memory)),
      input_(cell, capacity.rows, crew, arena),
      input_offsets_(arena.take<Index>(capacity.slots)),
      state_(arena.take<float>(capacity.slots * state_stride_)),
      state_offsets_(arena.take<Index>(capacity.slots)),
      state_operands_(cell.take_state_operands(arena, capacity.slots)),
      begun_sums_(arena.take<float>(std::min(capacity.slots, tuning::kMostEarlySlots) *
                                    cell.sweeps.front().weights.padded_columns())),
      other_state_(arena.take<float>(capacity.chosen * state_stride_)) {
  if (state_offsets_ == nullptr) return;
  for (Index slot = 0; slot < capacity.slots; ++slot) {
    input_offsets_[slot] = slot * input_.stride();
    state_offsets_[slot] = slot * state_stride_;
  }
}

Recurrence::Rows Recurrence::rows_of(Part part) const noexcept {
  if (part == Part::output) return {state_, state_stride_, state_offsets_};
  return {input_.sums(next_row_) + cell_->padded_units, input_.stride(), input_offsets_};
}

void Recurrence::round_state(Index slot) noexcept {
  cell_->arithmetic.round(*cell_->table, state(slot), cell_->outputs);
}

void Recurrence::clear_state(Index slot) noexcept {
  begun_.reset();  // A step that an executor's exception cut short leaves sums of the old state.
  std::fill_n(state(slot), state_stride_, 0.0F);
  round_state(slot);  // Rounding may move even a zero.
}

void Recurrence::set_memory(Index slot, ConstStrided from) noexcept {
  read_floats(*cell_->table->vector, from, cell_->memory, state(slot) + cell_->memory_start);
}

void Recurrence::get_memory(Index slot, Strided to) const noexcept {
  write_floats(*cell_->table->vector, state(slot) + cell_->memory_start, cell_->memory, to);
}

void Recurrence::set_output(Index slot, ConstStrided from) noexcept {
  cell_->arithmetic.read(*cell_->table, from, cell_->outputs, state(slot));
  round_state(slot);
}

void Recurrence::get_output(Index slot, Strided to) const noexcept {
  cell_->arithmetic.write(*cell_->table, state(slot), cell_->outputs, to);
}

void Recurrence::gather(std::span<const Index> slots) noexcept {
  float* to = other_state_;
  for (const Index slot : slots) to = std::copy_n(state(slot), state_stride_, to);
  std::swap(state_, other_state_);
}

void Recurrence::scatter(std::span<const Index> slots) noexcept {
  std::swap(state_, other_state_);
  for (Index i = 0; i < std::ssize(slots); ++i) {
    std::copy_n(other_state_ + i * state_stride_, state_stride_, state(slots[i]));
  }
}

void Recurrence::multiply_inputs(ConstStrided input, const Index* offsets, int rows) {
  input_.multiply(input, offsets, rows, lookahead_);
  next_row_ = 0;
}

kernels::Product Recurrence::product_of(const Sweep& sweep, int slots) noexcept {
  const PackedMatrix& matrix = sweep.weights;
  const Rows source = rows_of(sweep.source);
  kernels::Product product{state_operands_, slots, matrix.form_for(slots).weights(), mirror_step_,
                           lookahead_};
  // In f32 the source needs no copy, unless one block would overwrite what a later one reads.
  const bool is_one_block =
      crew_.size() == 1 && Index{slots} * matrix.weights()->strip_count <= kernels::kBlockVectors;
  const bool stays_intact = sweep.source != sweep.target || is_one_block;
  if (matrix.is_f32() && stays_intact) {
    product.operands.rows = reinterpret_cast<std::byte*>(source.first);
    product.operands.row_bytes = source.stride * Index{sizeof(float)};
  } else {
    sweep.encode({source.first, source.offsets}, slots, product.operands);
  }
  return product;
}

void Recurrence::multiply_half(bool second) noexcept {
  const PackedMatrix& matrix = cell_->sweeps.front().weights.form_for(begun_->rows);
  const int strips = matrix.weights()->strip_count;
  const int first = second ? strips / 2 : 0;
  matrix.kernels().multiply(*begun_, {0, begun_->rows, first, second ? strips - first : strips / 2},
                            begun_sums_ + Index{first} * matrix.kernels().lanes,
                            matrix.padded_columns());
}

void Recurrence::begin_step(int slots) noexcept {
  const Sweep& sweep = cell_->sweeps.front();
  if (cell_->sweeps.size() > 1 || cell_->lone || slots > tuning::kMostEarlySlots) return;
  if (sweep.weights.bytes() < tuning::kBytesWithinL1) return;
  if (crew_.pieces_for(cores_worth(sweep.weights, slots)) > 1) return;
  begun_ = product_of(sweep, slots);
  multiply_half(mirror_step_);
}

/// The kernels write the output too, unless its data is null.
kernels::Step Recurrence::step_of(const Sweep& sweep, Strided output,
                                  const Index* offsets) const noexcept {
  const Rows target = rows_of(sweep.target);
  return {
      .finishing = &sweep.finishing,
      .input_sums = input_.sums(next_row_),
      .input_stride = input_.stride(),
      .state = state_,
      .state_stride = state_stride_,
      .memory = state_ + cell_->memory_start,
      .target = target.first,
      .target_stride = target.stride,
      .output = {output.data, offsets, output.type == DataType::bf16},
  };
}

[[gnu::flatten]] void Recurrence::take_steps(int count, int slots, Strided output,
                                             const Index* offsets) {
  if (slots == 1 && cell_->lone && suits_kernels(output)) {
    const Sweep& sweep = cell_->sweeps.front();
    cell_->lone->loops.steps(cell_->as_lone(), step_of(sweep, output, offsets), count);
    next_row_ += count;
    return;
  }
  for (Index i = 0; i < count; ++i) step(slots, output, offsets + i * slots);
}

inline void Recurrence::step(int slots, Strided output, const Index* offsets) {
  const bool kernels_write = suits_kernels(output) && !cell_->arithmetic.rounds_state();
  for (const Sweep& sweep : cell_->sweeps) {
    const bool writes = kernels_write && sweep.target == Part::output;
    const kernels::Step step =
        step_of(sweep, {writes ? output.data : nullptr, output.type}, offsets);
    if (begun_) {
      multiply_half(!mirror_step_);
      sweep.finishing.finish(step, sweep.weights.area(slots), begun_sums_);
      begun_.reset();
    } else {
      const kernels::Product product = product_of(sweep, slots);
      const PackedMatrix& form = sweep.weights.form_for(slots);
      share_product(crew_, form, slots, sweep.finishing.gates,
                    [&](const kernels::Area& area) { form.kernels().sweep(product, area, step); });
    }
  }
  for (Index slot = 0; slot < slots && !kernels_write; ++slot) {
    round_state(slot);
    get_output(slot, output.at(offsets[slot]));
  }
  mirror_step_ = !mirror_step_;
  next_row_ += slots;
}

}  // namespace raggedrnn::detail
