#include "matrix/codes.h"

#include <algorithm>
#include <cmath>

namespace raggedrnn::detail {
namespace {

using kernels::kRangeCode;

std::vector<double> column_lengths(const PlainMatrix& matrix) {
  std::vector<double> lengths(matrix.columns);
  for (Index k = 0; k < matrix.rows; ++k) {
    const float* row = &matrix.values[k * matrix.columns];
    for (Index j = 0; j < matrix.columns; ++j) lengths[j] += double{row[j]} * row[j];
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

/// Widens each column's range until it covers the sum of any pair of rows 2i and 2i + 1. Rounding
/// then takes the sum of their codes to 128 at most.
void cover_pairs(const PlainMatrix& matrix, std::vector<double>& ranges) {
  for (Index k = 0; k + 1 < matrix.rows; k += 2) {
    const float* row = &matrix.values[k * matrix.columns];
    for (Index j = 0; j < matrix.columns; ++j) {
      ranges[j] = std::max(ranges[j], std::abs(double{row[j]} + row[matrix.columns + j]));
    }
  }
}

/// Weights that were trained as fixed-point numbers, as RNNoise's are, lose nothing if their step
/// is a power of two. So each column takes the next such step if that holds it exactly.
void keep_exact_columns(const PlainMatrix& matrix, std::vector<double>& ranges) {
  for (Index j = 0; j < matrix.columns; ++j) {
    const double step = std::exp2(std::ceil(std::log2(ranges[j] / kRangeCode)));
    bool is_exact = true;
    for (Index k = 0; k < matrix.rows && is_exact; ++k) {
      const double code = matrix.values[k * matrix.columns + j] / step;
      is_exact = code == std::trunc(code);
    }
    if (is_exact) ranges[j] = kRangeCode * step;
  }
}

/// The step for which a column is made of int8 codes, as it is if another tool has quantized it, or
/// else 0. Rounding such weights again would add two fifths to their error. The largest magnitude
/// has some code, and a wrong guess at it fails on the first value or two.
double step_of_codes(const PlainMatrix& matrix, Index column, double largest) {
  constexpr double kSlack = 1e-4;  // For the rounding of code * step to f32.
  for (int top = kRangeCode + 1; top > 0 && largest > kLeastRange; --top) {
    bool fits = true;
    for (Index k = 0; k < matrix.rows && fits; ++k) {
      const double code = matrix.values[k * matrix.columns + column] * (top / largest);
      fits = std::abs(code - std::rint(code)) < kSlack && code < kRangeCode + 0.5;
    }
    if (fits) return largest / top;
  }
  return 0;
}

std::vector<double> ranges_for(const PlainMatrix& matrix, const kernels::ProductKernels& kernels) {
  const std::vector<float> largest = column_ranges(matrix);
  std::vector<double> ranges(largest.begin(), largest.end());
  if (kernels.limits_pairs) {
    cover_pairs(matrix, ranges);
    return ranges;
  }
  if (kernels.weight_bytes == 1) {
    for (Index j = 0; j < matrix.columns; ++j) {
      if (const double step = step_of_codes(matrix, j, largest[j]); step > 0) {
        ranges[j] = kRangeCode * step;
      }
    }
    return ranges;
  }
  const std::vector<double> lengths = column_lengths(matrix);
  for (Index j = 0; j < matrix.columns; ++j) {
    ranges[j] = kRangeCode * std::max(ranges[j] / kernels::kLargestInt16Code,
                                      lengths[j] / kernels::kLongestInt16Line);
  }
  keep_exact_columns(matrix, ranges);
  return ranges;
}

}  // namespace

bool is_quantized(const PlainMatrix& matrix) {
  const std::vector<float> largest = column_ranges(matrix);
  Index count = 0;
  for (Index j = 0; j < matrix.columns; ++j)
    count += step_of_codes(matrix, j, largest[j]) > 0 ? 1 : 0;
  return 2 * count > matrix.columns;
}

/// A grid's shift must be taken out of the sums: `starts` subtracts its whole part exactly, and the
/// bias subtracts its fraction.
Quantized quantize(const PlainMatrix& matrix, const kernels::ProductKernels& kernels,
                   kernels::Grid grid) {
  const Index columns = matrix.columns;
  const bool given = !matrix.code_scales.empty();
  const std::vector<double> ranges = ranges_for(matrix, kernels);
  Quantized result{std::vector<std::int16_t>(matrix.values.size()), std::vector<float>(columns),
                   std::vector<std::int32_t>(columns), matrix.bias};
  std::vector<std::int32_t> totals(columns);
  for (Index k = 0; k < matrix.rows; ++k) {
    for (Index j = 0; j < columns; ++j) {
      const double value = matrix.values[k * columns + j];
      const auto code =
          static_cast<std::int16_t>(std::lrint(given ? value : value * kRangeCode / ranges[j]));
      const bool is_negated = kernels.zero_weight != 0 && k % 2 == 1;
      result.codes[k * columns + j] =
          static_cast<std::int16_t>(kernels.zero_weight + (is_negated ? -1 - code : code));
      totals[j] += code;
    }
  }
  const auto whole_shift = static_cast<int>(grid.shift);
  for (Index j = 0; j < columns; ++j) {
    const double scale = given ? 1 / (double{grid.scale} * matrix.code_scales[j])
                               : ranges[j] / (kRangeCode * kRangeCode);
    result.scales[j] = static_cast<float>(scale);
    result.starts[j] = -(kernels.zero_code + (given ? whole_shift - 128 : 0)) * totals[j];
    result.bias[j] -= static_cast<float>((double{grid.shift} - whole_shift) * totals[j] * scale);
  }
  return result;
}

/// Each operand is off by up to half a step, evenly, so a sum is off by a step times its column's
/// length over the root of 12.
float range_for_noise(const PlainMatrix& matrix, float noise) {
  const double longest = std::max<double>(std::ranges::max(column_lengths(matrix)), kLeastRange);
  return static_cast<float>(kRangeCode * noise * std::sqrt(12.0) / longest);
}

}  // namespace raggedrnn::detail
