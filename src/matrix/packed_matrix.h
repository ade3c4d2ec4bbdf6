// Weights in the layout that the kernels read.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"
#include "platform/memory.h"
#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// How a matrix's columns become strips. They are `gates` equal blocks, and each block is padded to
/// whole vectors.
struct StripOrder {
  int gates = 1;
  /// The first vector of every gate, then the second of every gate, and so on. Otherwise the whole
  /// of each gate in turn.
  bool interleaved = false;
};

/// What a row of operands may lose to its codes.
struct Tolerance {
  float faint_code;  ///< A value that gets a smaller one keeps too little of itself.
  float noise;       ///< The error that does a sum no harm, as a standard deviation.
};

/// All that is to be decided about packing a matrix.
struct MatrixFormat {
  /// Of a matrix of this size in this format, without any f32 copy.
  Index bytes(Index rows, Index columns) const noexcept;

  const kernels::ProductKernels* kernels;
  StripOrder order{};
  kernels::Grid grid{};  ///< For a matrix of codes: that of the operands that it will multiply.
  /// Emulated bf16 keeps the rounded weights as f32 too, and multiplies this many rows or more by
  /// that copy, with these kernels. Both give the same bits.
  const kernels::ProductKernels* widened = nullptr;
  int widened_from_rows = 0;
  std::optional<Tolerance> tolerance{};  ///< For codes, if uneven rows are to be found.
};

PlainMatrix rounded_to_bf16(PlainMatrix matrix);

class PackedMatrix {
 public:
  PackedMatrix() = default;
  PackedMatrix(const PlainMatrix& matrix, const MatrixFormat& format);

  /// The form in which to multiply this many rows, once this one has encoded them.
  const PackedMatrix& form_for(int operand_rows) const noexcept {
    return widened_ && operand_rows >= widened_from_rows_ ? *widened_ : *this;
  }

  /// The only kernels that can read it.
  const kernels::ProductKernels& kernels() const noexcept { return *kernels_; }
  const kernels::Weights* weights() const noexcept { return &weights_; }
  int rows() const noexcept { return rows_; }
  Index padded_columns() const noexcept { return Index{weights_.strip_count} * kernels_->lanes; }
  Index bytes() const noexcept { return weights_.strip_count * weights_.strip_bytes; }
  bool is_f32() const noexcept { return kernels_->weight_bytes == sizeof(float); }
  bool is_int8() const noexcept { return kernels_->weight_bytes == 1; }

  /// Makes operands of rows. Returns how many are too uneven for this format, and if any, marks
  /// them.
  int encode(const kernels::Rows<const void>& from, int count, const kernels::Operands& to,
             bool* marks) const noexcept {
    kernels_->encode(from, count, rows_, to, false);
    if (!evenness_) return 0;
    return kernels_->find_uneven(from, count, rows_, to.ranges, *evenness_, marks);
  }

  /// The whole of a product with this many rows of operands.
  kernels::Area area(int operand_rows) const noexcept {
    return {0, operand_rows, 0, weights_.strip_count};
  }

  /// In f32: the bias, and then a row for each k with the strips' vectors side by side.
  Buffer row_by_row() const;

  /// Room for that many rows of operands.
  kernels::Operands take_operands(Arena& arena, Index operand_rows) const noexcept {
    return {arena.take<std::byte>(operand_rows * operand_row_bytes_),
            operand_row_bytes_,
            arena.take<float>(operand_rows),
            kLeastRange,
            grid_,
            arena.take<std::int32_t>(operand_rows)};
  }

 private:
  const kernels::ProductKernels* kernels_ = nullptr;
  kernels::Grid grid_{};
  int rows_ = 0;
  Index operand_row_bytes_ = 0;
  Buffer memory_;
  kernels::Weights weights_{};
  std::unique_ptr<PackedMatrix> widened_;
  int widened_from_rows_ = 0;
  std::optional<kernels::Evenness> evenness_;
};

}  // namespace raggedrnn::detail
