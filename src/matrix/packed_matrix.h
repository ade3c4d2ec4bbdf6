// Weights in the layout that the kernels read.
#pragma once

#include <cstdint>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"
#include "raggedrnn/view.h"
#include "runtime/memory.h"

namespace raggedrnn::detail {

/// How a matrix's columns become strips. They are `gates` equal blocks, and each block is padded to
/// whole vectors.
struct StripOrder {
  int gates = 1;
  /// The first vector of every gate, then the second of every gate, and so on. Otherwise the whole
  /// of each gate in turn.
  bool interleaved = false;
};

class PackedMatrix {
 public:
  PackedMatrix() = default;
  /// A matrix of codes needs the grid of the operands that it will multiply.
  PackedMatrix(const PlainMatrix& matrix, StripOrder order, const kernels::ProductKernels& kernels,
               kernels::Grid grid = {});

  /// The only kernels that can read it.
  const kernels::ProductKernels& kernels() const noexcept { return *kernels_; }
  const kernels::Weights* weights() const noexcept { return &weights_; }
  int rows() const noexcept { return rows_; }
  Index padded_columns() const noexcept { return Index{weights_.strip_count} * kernels_->lanes; }
  Index bytes() const noexcept { return weights_.strip_count * weights_.strip_bytes; }
  bool is_f32() const noexcept { return kernels_->weight_bytes == sizeof(float); }

  /// The whole of a product with this many rows of operands.
  kernels::Area area(int operand_rows) const noexcept {
    return {0, operand_rows, 0, weights_.strip_count};
  }

  /// Room for that many rows of operands.
  kernels::Operands take_operands(Arena& arena, Index operand_rows) const noexcept;

 private:
  const kernels::ProductKernels* kernels_ = nullptr;
  kernels::Grid grid_{};
  int rows_ = 0;
  Buffer memory_;
  kernels::Weights weights_{};
};

}  // namespace raggedrnn::detail
