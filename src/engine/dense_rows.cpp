#include "engine/dense_rows.h"

namespace raggedrnn::detail {

void DenseRows::add(const float* addends, const Index* offsets, int rows) noexcept {
  for (Index row = 0; row < rows; ++row) {
    float* sums = input_.sums(row);
    for (Index j = 0; j < cell_->outputs; ++j) sums[j] += addends[offsets[row] + j];
  }
}

void DenseRows::write(Strided output, const Index* offsets, int rows) noexcept {
  if (cell_->copies_sums && output.type == DataType::f32) {
    for (Index row = 0; row < rows; ++row)
      static_cast<float*>(output.data)[offsets[row]] = *input_.sums(row);
    return;
  }
  const bool kernels_write = suits_kernels(output);
  float* sums = input_.sums(0);
  const kernels::Step step{
      .finishing = &cell_->dense_finishing,
      .input_sums = sums,
      .input_stride = input_.stride(),
      .state = sums,
      .state_stride = 0,
      .memory = sums,
      .target = sums,
      .target_stride = input_.stride(),
      .output = {kernels_write ? output.data : nullptr, offsets, output.type == DataType::bf16},
  };
  step.finishing->finish(step, cell_->input.area(rows), sums);
  for (Index row = 0; row < rows && !kernels_write; ++row) {
    write_floats(*cell_->table->vector, input_.sums(row), cell_->outputs, output.at(offsets[row]));
  }
}

}  // namespace raggedrnn::detail
