// Which kernels run a cell, and in which formats they want its weights.
#pragma once

#include <optional>
#include <vector>

#include "cells/plain_cell.h"
#include "matrix/arithmetic.h"
#include "platform/isa.h"

namespace raggedrnn::detail {

/// How one layer's products differ from the model's Arithmetic.
struct Products {
  std::optional<Precision> input{};
  std::optional<Precision> recurrent{};
  /// Rows of input that one scale of codes cannot cover are multiplied in a finer precision.
  bool guards_input = false;
};

struct SweepChoices {
  MatrixFormat format;
  kernels::Finish finish;
  kernels::Finish finish_side_by_side;
};

/// A faster way through the steps of one sequence, which reads a copy of the only sweep's weights.
struct LoneChoices {
  kernels::LoneKernels loops;
  MatrixFormat format;
  bool rounds_to_bf16;
};

struct CellChoices {
  const kernels::Table* table;
  MatrixFormat input;
  /// Each takes the rows that are too uneven for the format before it. The last is f32.
  std::vector<MatrixFormat> finer_inputs{};
  std::vector<SweepChoices> sweeps{};
  std::optional<LoneChoices> lone{};
  kernels::Finish finish_input = nullptr;  ///< For a dense layer.
  /// A dense layer gives one number and no activation, as for audio. A plain loop then copies its
  /// sums faster than a kernel, which works in whole vectors.
  bool copies_sums = false;
};

/// The kernels for a cell of these widths, whose vectors its rows are padded to.
const kernels::Table& table_for(Index units, Index outputs, Index inputs, const Isa& isa);

/// It follows from sizes and options, and in int8 from whether the weights are codes already.
CellChoices choose_for(const PlainCell& cell, const Arithmetic& arithmetic,
                       const Products& products, const Isa& isa);

}  // namespace raggedrnn::detail
