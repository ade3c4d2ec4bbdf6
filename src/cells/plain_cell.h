// A cell as data, which is all that the engine knows of one.
//
// At each step the engine multiplies the input by one matrix, and then runs the cell's sweeps in
// order. A sweep multiplies one Part by a matrix, and a kernel turns those sums and the input's
// into another Part, or the same one.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"
#include "raggedrnn/cells.h"

namespace raggedrnn::detail {

enum class Part : std::uint8_t {
  output,  ///< h, which the last sweep writes.
  work,    ///< What a sweep leaves for the next, in place of the second gate's input sums.
};

/// In int8, the magnitude that the largest code stands for in a row of a sweep's source.
enum class Range : std::uint8_t {
  largest,       ///< The row's largest.
  at_least_one,  ///< That, or 1 if it is more.
  as_before,     ///< That of the sweep before, whose source is never smaller.
};

struct PlainSweep {
  PlainMatrix weights;  ///< [the source's width, gates * the target's width]
  kernels::SweepKernels kernels::CellKernels::* finish;
  Part source = Part::output;
  Part target = Part::output;
  Range range = Range::largest;
};

struct PlainCell {
  Index units;
  Index outputs;
  Index memory = 0;   ///< The state is the output, then this many values that no product reads.
  PlainMatrix input;  ///< [inputs, gates * units]
  std::vector<PlainSweep> sweeps;
  kernels::Activations activations;
  std::vector<float> unit_weights{};  ///< Blocks of a weight for each unit, for the kernels.
  /// For a cell with no sweeps, and so no state: turns the input's sums into the output.
  kernels::Finish kernels::CellKernels::* finish_input = nullptr;
};

/// Checks a cell of any kind, and copies it. `prefix` goes before the names in error messages.
PlainCell read_any_cell(const std::string& prefix, const Cell& cell);

}  // namespace raggedrnn::detail
