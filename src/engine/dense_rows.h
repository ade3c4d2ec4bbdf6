// A dense layer at work. It has no state, so it takes many rows at once, in any order.
#pragma once

#include "engine/input_product.h"

namespace raggedrnn::detail {

/// Like a Recurrence, it takes all its memory from an arena, and its caller flushes subnormals.
class DenseRows {
 public:
  DenseRows(const PackedCell& cell, Index most_rows, Crew crew, Arena& arena) noexcept
      : cell_(&cell), input_(cell, most_rows, crew, arena) {}

  InputProduct& input() noexcept { return input_; }

  /// Adds other rows to their sums.
  void add(const float* addends, const Index* offsets, int rows) noexcept;

  void write(Strided output, const Index* offsets, int rows) noexcept;

 private:
  const PackedCell* cell_;
  InputProduct input_;
};

}  // namespace raggedrnn::detail
