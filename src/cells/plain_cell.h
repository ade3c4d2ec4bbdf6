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

/// In int8 and int16, each row of a sweep's source is scaled so that some magnitude, its range,
/// gets the code 127. This says how that magnitude is found.
enum class Range : std::uint8_t {
  own,           ///< From the row, as the precision has it.
  at_least_one,  ///< In int8 at least 1, so that a state within [-1, 1] has a fixed scale.
  as_before,     ///< Kept from the sweep before, for a source that cannot exceed that sweep's.
};

struct PlainSweep {
  PlainMatrix weights;  ///< [the source's width, gates * the target's width]
  kernels::SweepKernels kernels::CellKernels::* finish;
  Part source = Part::output;
  Part target = Part::output;
  Range range = Range::own;
};

struct PlainCell {
  /// Sigmoid and tanh, with no clip and no unit weights, as nearly every model has.
  bool is_usual() const noexcept {
    return activations.function == kernels::Function::tanh && activations.hard_slope == 0 &&
           activations.clip == 0 && unit_weights.empty();
  }

  /// Whether all its sums go to sigmoids or tanh, which feel an error by its absolute size.
  bool saturates() const noexcept {
    return !sweeps.empty() && activations.function == kernels::Function::tanh;
  }

  /// Whether the output is just x W + b.
  bool is_affine() const noexcept {
    return finish_input == &kernels::CellKernels::dense &&
           activations.function == kernels::Function::linear;
  }

  Index width_of(Part part) const noexcept { return part == Part::output ? outputs : units; }

  Index units;
  Index outputs;
  Index memory = 0;   ///< The state is the output, then this many values that no product reads.
  PlainMatrix input;  ///< [inputs, gates * units]
  std::vector<PlainSweep> sweeps;
  kernels::Activations activations;
  std::vector<float> unit_weights{};  ///< Blocks of a weight for each unit, for the kernels.
  /// For a cell with no sweeps, and so no state: turns the input's sums into the output.
  kernels::Finish kernels::CellKernels::* finish_input = nullptr;
  /// In int8 its weights keep all their bits, where either they or the operands must lose some.
  bool needs_full_codes = false;
};

/// Checks a cell of any kind, and copies it. `prefix` goes before the names in error messages.
PlainCell read_any_cell(const std::string& prefix, const Cell& cell);

}  // namespace raggedrnn::detail
