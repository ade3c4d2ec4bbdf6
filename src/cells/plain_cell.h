// A cell as data, which is all that the engine knows of one.
//
// At each step the engine multiplies the input by one matrix, and then runs the cell's sweeps in
// order. A sweep multiplies one Part by a matrix, and a kernel turns those sums and the input's
// into another Part, or the same one.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"

namespace raggedrnn::detail {

enum class Part : std::uint8_t {
  output,  ///< h, which the last sweep writes.
  work,    ///< What a sweep leaves for the next, in place of the second gate's input sums.
};

/// In int8, the magnitude that the largest code stands for in a row of a sweep's source.
enum class Range : std::uint8_t {
  at_least_one,  ///< The row's largest, or 1 if that is more.
  as_before,     ///< That of the sweep before, whose source is never smaller.
};

struct PlainSweep {
  PlainMatrix weights;  ///< [the source's width, gates * the target's width]
  kernels::Finish kernels::CellKernels::* finish;
  Part source = Part::output;
  Part target = Part::output;
  Range range;
};

struct PlainCell {
  Index units;
  Index outputs;
  PlainMatrix input;  ///< [inputs, gates * units]
  std::vector<PlainSweep> sweeps;
  kernels::Activations activations;
};

}  // namespace raggedrnn::detail
