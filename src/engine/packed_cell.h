// A cell with its weights packed for one precision and ISA.
#pragma once

#include <optional>
#include <vector>

#include "cells/plain_cell.h"
#include "engine/cell_choices.h"
#include "matrix/arithmetic.h"
#include "matrix/packed_matrix.h"

namespace raggedrnn::detail {

struct Sweep {
  /// Makes operands of its source's rows.
  void encode(const kernels::Rows<const void>& from, int rows,
              kernels::Operands& to) const noexcept {
    to.least_range = range == Range::at_least_one && weights.is_int8() ? 1 : kLeastRange;
    weights.kernels().encode(from, rows, weights.rows(), to, range == Range::as_before);
  }

  PackedMatrix weights;
  Part source;
  Part target;
  Range range;
  kernels::Finishing finishing;
};

struct PackedCell {
  PackedCell(const PlainCell& plain, const Arithmetic& mode, const CellChoices& choices);

  bool is_dense() const noexcept { return sweeps.empty(); }
  Index state_width() const noexcept { return is_dense() ? 0 : outputs + memory; }

  kernels::LoneCell as_lone() const noexcept {
    return {reinterpret_cast<const float*>(lone_weights.data()), lone->rounds_to_bf16};
  }

  /// Room for the one set of operands that its sweeps take turns with.
  kernels::Operands take_state_operands(Arena& arena, Index rows) const noexcept;

  Arithmetic arithmetic;
  const kernels::Table* table;
  Index inputs;
  Index outputs;
  Index memory;
  Index memory_start;      ///< In a row of the running state, after the output in whole vectors.
  Index padded_units;      ///< Rounded up to whole vectors.
  Index work_per_row = 0;  ///< The time of a step of one sequence, in multiply-adds.
  PackedMatrix input;
  std::vector<PackedMatrix> finer_inputs;
  std::vector<float> unit_weights;
  std::vector<Sweep> sweeps;
  kernels::Finishing dense_finishing{};
  bool copies_sums;
  std::optional<LoneChoices> lone;
  Buffer lone_weights;  ///< The sweep's weights again, as kernels::LoneCell has them.
};

}  // namespace raggedrnn::detail
