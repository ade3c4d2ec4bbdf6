// Weights as integer codes, with a scale for each column.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/table.h"
#include "matrix/plain_matrix.h"

namespace raggedrnn::detail {

/// A matrix as the terms of the equation of kernels::Weights.
struct Quantized {
  std::vector<std::int16_t> codes;
  std::vector<float> scales;
  std::vector<std::int32_t> starts;
  std::vector<float> bias;
};

/// Each column gets the finest codes that the kernels allow, unless the matrix holds codes already.
/// Those are for operands on `grid`.
Quantized quantize(const PlainMatrix& matrix, const kernels::ProductKernels& kernels,
                   kernels::Grid grid);

/// Whether most columns are whole multiples of a step of their own, from -128 to 127 of them.
bool is_quantized(const PlainMatrix& matrix);

/// The range of a row of operands whose rounding gives no column's sum more than this noise.
float range_for_noise(const PlainMatrix& matrix, float noise);

}  // namespace raggedrnn::detail
