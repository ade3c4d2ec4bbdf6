// x W + b for the rows of some steps, ahead of the steps themselves.
#pragma once

#include "engine/packed_cell.h"
#include "platform/memory.h"
#include "threads/crew.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// Whether kernels can read or write these elements as they lie.
template <class Void>
bool suits_kernels(const BasicStrided<Void>& elements) noexcept {
  return elements.stride == 1 && elements.type != DataType::u8;
}

class InputProduct {
 public:
  /// For at most `most_rows` at once. With an arena that only measures, it must not be used.
  InputProduct(const PackedCell& cell, Index most_rows, Crew crew, Arena& arena) noexcept;

  /// Replaces the sums by those of the rows at these offsets from `input`.
  void multiply(ConstStrided input, const Index* offsets, int rows, kernels::Lookahead* lookahead);

  /// The same for f32 rows that are `stride` apart, which an f32 product reads where they lie.
  /// Returns false, and does nothing, for any other product.
  bool multiply_in_place(float* first, Index stride, int rows);

  float* sums(Index row) const noexcept { return sums_ + row * stride_; }
  Index stride() const noexcept { return stride_; }

 private:
  void multiply_in_turns(kernels::Rows<const void> values, int rows);
  int multiply_unmarked(const PackedMatrix& matrix, const kernels::Operands& operands, int count,
                        int rows);
  void multiply_by(const PackedMatrix& matrix, const kernels::Operands& operands, int rows,
                   float* sums, kernels::Lookahead* lookahead = nullptr) const;

  const PackedCell* cell_;
  Crew crew_;
  Index stride_;
  float* gathered_;  ///< f32 copies of rows that the kernels cannot read as they are.
  Index* gathered_offsets_;
  kernels::Operands operands_;
  float* sums_;
  bool mirrored_ = false;

  // Only for a cell with finer input matrices.
  bool* is_uneven_ = nullptr;
  int* waiting_rows_ = nullptr;  ///< Those that no matrix has taken yet.
  Index* waiting_offsets_ = nullptr;
  int* taken_rows_ = nullptr;
  float* taken_sums_ = nullptr;
  kernels::Operands finer_operands_{};
};

}  // namespace raggedrnn::detail
