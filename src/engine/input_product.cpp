#include "engine/input_product.h"

#include <algorithm>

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
  if (!cell.finer_input) return;
  uneven_rows_ = arena.take<int>(most_rows);
  uneven_offsets_ = arena.take<Index>(most_rows);
  uneven_operands_ = cell.finer_input->take_operands(arena, most_rows);
  uneven_sums_ = arena.take<float>(most_rows * stride_);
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
  const PackedMatrix& matrix = cell_->input;
  const kernels::ProductKernels& kernels = matrix.kernels();
  kernels.encode(values, rows, matrix.rows(), operands_, false);
  const int uneven = cell_->finer_input ? kernels.find_uneven(values, rows, matrix.rows(),
                                                              operands_.ranges, uneven_rows_)
                                        : 0;
  if (uneven < rows) multiply_by(matrix, operands_, rows, sums_, lookahead);
  if (uneven > 0) multiply_uneven(values, uneven, rows);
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
void InputProduct::multiply_uneven(kernels::Rows<const void> values, int count, int rows) {
  for (int i = 0; i < count; ++i) uneven_offsets_[i] = values.offsets[uneven_rows_[i]];
  values.offsets = uneven_offsets_;
  const PackedMatrix& matrix = *cell_->finer_input;
  matrix.kernels().encode(values, count, matrix.rows(), uneven_operands_, false);
  multiply_by(matrix, uneven_operands_, count, count == rows ? sums_ : uneven_sums_);
  for (Index i = 0; i < count && count < rows; ++i) {
    std::copy_n(uneven_sums_ + i * stride_, matrix.padded_columns(), sums(uneven_rows_[i]));
  }
}

}  // namespace raggedrnn::detail
