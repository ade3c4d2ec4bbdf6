#include "engine/input_product.h"

#include <algorithm>
#include <numeric>

#include "engine/sharing.h"

namespace raggedrnn::detail {

InputProduct::InputProduct(const PackedCell& cell, Index most_rows, Crew crew,
                           Arena& arena) noexcept
    : cell_(&cell),
      crew_(crew),
      stride_(float_stride(cell.input.padded_columns())),
      gathered_(arena.take<float>(most_rows * cell.inputs)),
      gathered_offsets_(arena.take<Index>(most_rows)),
      operands_(cell.input.take_operands(arena, most_rows)),
      sums_(arena.take<float>(most_rows * stride_)) {
  if (cell.finer_inputs.empty()) return;
  is_uneven_ = arena.take<bool>(most_rows);
  waiting_rows_ = arena.take<int>(most_rows);
  waiting_offsets_ = arena.take<Index>(most_rows);
  taken_rows_ = arena.take<int>(most_rows);
  taken_sums_ = arena.take<float>(most_rows * stride_);
  finer_operands_ = cell.finer_inputs.back().take_operands(arena, most_rows);
}

void InputProduct::multiply(ConstStrided input, const Index* offsets, int rows,
                            kernels::Lookahead* lookahead) {
  kernels::Rows<const void> values{input.data, offsets, input.type == DataType::bf16};
  if (!suits_kernels(input)) {
    for (Index row = 0; row < rows; ++row) {
      gathered_offsets_[row] = row * cell_->inputs;
      cell_->arithmetic.read(*cell_->table, input.at(offsets[row]), cell_->inputs,
                             gathered_ + row * cell_->inputs);
    }
    values = {gathered_, gathered_offsets_};
  }
  if (cell_->input.encode(values, rows, operands_, is_uneven_) == 0) {
    multiply_by(cell_->input, operands_, rows, sums_, lookahead);
  } else {
    multiply_in_turns(values, rows);
  }
  mirrored_ = !mirrored_;
}

bool InputProduct::multiply_in_place(float* first, Index stride, int rows) {
  if (!cell_->input.is_f32()) return false;
  kernels::Operands operands = operands_;
  operands.rows = reinterpret_cast<std::byte*>(first);
  operands.row_bytes = stride * Index{sizeof(float)};
  multiply_by(cell_->input, operands, rows, sums_);
  mirrored_ = !mirrored_;
  return true;
}

void InputProduct::multiply_by(const PackedMatrix& matrix, const kernels::Operands& operands,
                               int rows, float* sums, kernels::Lookahead* lookahead) const {
  const PackedMatrix& form = matrix.form_for(rows);
  const kernels::Product product{operands, rows, form.weights(), mirrored_, lookahead};
  share_product(crew_, form, rows, 1, [&](const kernels::Area& area) {
    form.kernels().multiply(product, area, sums + Index{area.first_strip} * form.kernels().lanes,
                            stride_);
  });
}

/// Each row is judged by its own values alone, so its sums are the same in any batch.
void InputProduct::multiply_in_turns(kernels::Rows<const void> values, int rows) {
  std::iota(waiting_rows_, waiting_rows_ + rows, 0);
  std::copy_n(values.offsets, rows, waiting_offsets_);
  values.offsets = waiting_offsets_;
  int waiting = multiply_unmarked(cell_->input, operands_, rows, rows);
  for (auto finer = cell_->finer_inputs.begin(); waiting > 0; ++finer) {
    if (finer->encode(values, waiting, finer_operands_, is_uneven_) == 0) {
      std::fill_n(is_uneven_, waiting, false);
    }
    waiting = multiply_unmarked(*finer, finer_operands_, waiting, rows);
  }
}

/// Takes those of the `count` waiting rows that are not uneven, and returns how many still wait.
int InputProduct::multiply_unmarked(const PackedMatrix& matrix, const kernels::Operands& operands,
                                    int count, int rows) {
  int taken = 0;
  int waiting = 0;
  for (int i = 0; i < count; ++i) {
    if (is_uneven_[i]) {
      waiting_rows_[waiting] = waiting_rows_[i];
      waiting_offsets_[waiting++] = waiting_offsets_[i];
      continue;
    }
    if (taken < i) {
      std::copy_n(operands.rows + i * operands.row_bytes, operands.row_bytes,
                  operands.rows + taken * operands.row_bytes);
      operands.ranges[taken] = operands.ranges[i];
      operands.starts[taken] = operands.starts[i];
    }
    taken_rows_[taken++] = waiting_rows_[i];
  }
  if (taken > 0) multiply_by(matrix, operands, taken, taken == rows ? sums_ : taken_sums_);
  for (Index i = 0; i < taken && taken < rows; ++i) {
    std::copy_n(taken_sums_ + i * stride_, matrix.padded_columns(), sums(taken_rows_[i]));
  }
  return waiting;
}

}  // namespace raggedrnn::detail
