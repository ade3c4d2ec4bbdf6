// A cell with its weights packed for one precision and ISA.
#pragma once

#include <vector>

#include "cells/plain_cell.h"
#include "matrix/packed_matrix.h"
#include "raggedrnn/gru.h"
#include "runtime/isa.h"

namespace raggedrnn::detail {

/// The public models set only the precision. The rest reproduces Paddle's low precisions.
struct Arithmetic {
  Precision precision;
  /// After every step the state is rounded as an operand would be, and the finer value is lost.
  bool rounds_state = false;
  /// In int8, one fixed grid for all operands, in place of a range for each row.
  kernels::Grid grid{};
};

struct Sweep {
  PackedMatrix weights;
  Part source;
  Part target;
  Range range;
  kernels::Finishing finishing;
};

struct PackedCell {
  PackedCell(const PlainCell& plain, const Arithmetic& mode, const Isa& isa);

  Arithmetic arithmetic;
  const kernels::VectorKernels* vector_kernels;
  Index inputs;
  Index outputs;
  Index padded_units;      ///< Rounded up to whole vectors.
  Index work_per_row = 0;  ///< The time of a step of one sequence, in multiply-adds.
  PackedMatrix input;
  std::vector<Sweep> sweeps;
};

}  // namespace raggedrnn::detail
