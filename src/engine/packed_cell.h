// A cell with its weights packed for one precision and ISA.
#pragma once

#include <optional>
#include <vector>

#include "cells/plain_cell.h"
#include "matrix/packed_matrix.h"
#include "platform/isa.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::detail {

/// The public models set only the precision. The rest reproduces Paddle's low precisions.
struct Arithmetic {
  Precision precision;
  /// After every step the state is rounded as an operand would be, and the finer value is lost.
  bool rounds_state = false;
  /// In int8, one fixed grid for all operands, in place of a range for each row.
  kernels::Grid grid{};
};

/// How one layer's products differ from the model's Arithmetic.
struct Products {
  std::optional<Precision> input{};
  std::optional<Precision> recurrent{};
  /// In int8, rows of input that one scale cannot cover are multiplied in bf16.
  bool guards_input = false;
};

struct Sweep {
  PackedMatrix weights;
  Part source;
  Part target;
  Range range;
  kernels::Finishing finishing;
};

struct PackedCell {
  PackedCell(const PlainCell& plain, const Arithmetic& mode, const Products& products,
             const Isa& isa);

  bool is_dense() const noexcept { return sweeps.empty(); }
  Index state_width() const noexcept { return is_dense() ? 0 : outputs + memory; }

  Arithmetic arithmetic;
  const kernels::VectorKernels* vector_kernels;
  Index inputs;
  Index outputs;
  Index memory;
  Index memory_start;      ///< In a row of the running state, after the output in whole vectors.
  Index padded_units;      ///< Rounded up to whole vectors.
  Index work_per_row = 0;  ///< The time of a step of one sequence, in multiply-adds.
  PackedMatrix input;
  std::optional<PackedMatrix> finer_input;  ///< For the rows that guards_input picks.
  std::vector<float> unit_weights;
  std::vector<Sweep> sweeps;
  kernels::Finishing dense_finishing{};
  bool is_plain_sample = false;             ///< A dense layer with one output and no activation.
  kernels::LoneSteps lone_steps = nullptr;  ///< A faster way through the steps of one sequence.
  Buffer lone_weights;  ///< For those: the sweep's weights again, as kernels::LoneSteps reads them.
};

}  // namespace raggedrnn::detail
