#include "matrix/packed_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/tuning.h"
#include "platform/isa.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

using kernels::kLargestCode;

/// The columns of a plain matrix that fill one strip: at most a vector's worth.
struct StripSource {
  Index first_column;
  Index columns;
};

std::vector<StripSource> strips_of(Index columns, StripOrder order, Index lanes) {
  const Index units = columns / order.gates;
  const Index vectors = ceil_div(units, lanes);
  std::vector<StripSource> strips;
  for (Index i = 0; i < order.gates * vectors; ++i) {
    const Index gate = order.interleaved ? i % order.gates : i / vectors;
    const Index unit = (order.interleaved ? i / order.gates : i % vectors) * lanes;
    strips.push_back({gate * units + unit, std::min(lanes, units - unit)});
  }
  return strips;
}

/// Writes a matrix's elements to their places in the strips, as kernels::Weights lays them out.
template <class T>
void scatter(const std::vector<T>& values, Index columns, std::span<const StripSource> strips,
             const kernels::ProductKernels& kernels, std::byte* packed, Index strip_bytes) {
  const int group = kernels.group;
  for (const StripSource& source : strips) {
    for (int k = 0; k * columns < std::ssize(values); ++k) {
      const T* from = &values[k * columns + source.first_column];
      T* to = reinterpret_cast<T*>(packed) + Index{k / group} * kernels.lanes * group + k % group;
      for (Index lane = 0; lane < source.columns; ++lane) to[lane * group] = from[lane];
    }
    packed += strip_bytes;
  }
}

/// One value for each lane of each strip.
template <class T>
const T* take_by_lane(Arena& arena, const std::vector<T>& by_column,
                      std::span<const StripSource> strips, Index lanes) {
  T* by_lane = arena.take<T>(std::ssize(strips) * lanes);
  for (Index s = 0; s < std::ssize(strips); ++s) {
    std::copy_n(&by_column[strips[s].first_column], strips[s].columns, by_lane + s * lanes);
  }
  return by_lane;
}

std::vector<kernels::Bf16Bits> to_bf16(const PlainMatrix& matrix) {
  constexpr float kRoundsToInfinity = 0x1.FFp127F;
  for (const float value : matrix.values) {
    if (std::abs(value) < kRoundsToInfinity) continue;
    fail(matrix.name, ": expected values that bf16 can hold, up to 3.39e38, got ", value,
         "; use f32");
  }
  std::vector<kernels::Bf16Bits> rounded(matrix.values.size());
  portable_kernels().narrow(matrix.values.data(), rounded.data(), std::ssize(rounded));
  return rounded;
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

/// A matrix as the terms of the int8 equation of kernels::Weights.
struct Quantized {
  std::vector<std::int8_t> codes;
  std::vector<float> scales;
  std::vector<std::int32_t> starts;
  std::vector<float> bias;
};

/// Without a grid, each column's largest magnitude gets the largest code. With one, the matrix
/// holds codes already, and the grid's shift must be taken out of the sums: `starts` subtracts its
/// whole part exactly, and the bias subtracts its fraction.
Quantized quantize(const PlainMatrix& matrix, const kernels::ProductKernels& kernels,
                   kernels::Grid grid) {
  const Index columns = matrix.columns;
  const bool given = !matrix.code_scales.empty();
  const std::vector<float> largest = column_ranges(matrix);
  std::vector<double> ranges(largest.begin(), largest.end());
  if (kernels.limits_pairs) cover_pairs(matrix, ranges);
  Quantized result{std::vector<std::int8_t>(matrix.values.size()), std::vector<float>(columns),
                   std::vector<std::int32_t>(columns), matrix.bias};
  std::vector<std::int32_t> totals(columns);
  for (Index k = 0; k < matrix.rows; ++k) {
    for (Index j = 0; j < columns; ++j) {
      const double value = matrix.values[k * columns + j];
      const auto code =
          static_cast<std::int8_t>(std::lrint(given ? value : value * kLargestCode / ranges[j]));
      result.codes[k * columns + j] = code;
      totals[j] += code;
    }
  }
  const auto whole_shift = static_cast<int>(grid.shift);
  for (Index j = 0; j < columns; ++j) {
    const double scale = given ? 1 / (double{grid.scale} * matrix.code_scales[j])
                               : ranges[j] / (kLargestCode * kLargestCode);
    result.scales[j] = static_cast<float>(scale);
    result.starts[j] = -(kernels.zero_code + (given ? whole_shift - 128 : 0)) * totals[j];
    result.bias[j] -= static_cast<float>((double{grid.shift} - whole_shift) * totals[j] * scale);
  }
  return result;
}

Index strip_bytes_of(Index rows, const kernels::ProductKernels& kernels) {
  return staggered(round_up(rows, kernels.group) * kernels.lanes * kernels.weight_bytes);
}

}  // namespace

Index MatrixFormat::bytes(Index rows, Index columns) const noexcept {
  return order.gates * ceil_div(columns / order.gates, kernels->lanes) *
         strip_bytes_of(rows, *kernels);
}

// NOLINTNEXTLINE(misc-no-recursion): the f32 copy has no copy of its own.
PackedMatrix::PackedMatrix(const PlainMatrix& matrix, const MatrixFormat& format)
    : kernels_(format.kernels),
      grid_(format.grid),
      rows_(static_cast<int>(matrix.rows)),
      widened_from_rows_(format.widened_from_rows) {
  const kernels::ProductKernels& kernels = *kernels_;
  const std::vector<StripSource> strips = strips_of(matrix.columns, format.order, kernels.lanes);
  const Index lanes = kernels.lanes;
  const Index groups = ceil_div(matrix.rows, kernels.group);
  const Index strip_bytes = strip_bytes_of(matrix.rows, kernels);
  const Index strip_count = std::ssize(strips);
  const Index by_lane_bytes = array_bytes(strip_count * lanes, sizeof(float));

  memory_ = Buffer(strip_count * strip_bytes + 3 * by_lane_bytes);
  std::fill_n(memory_.data(), memory_.size(), std::byte{0});
  Arena arena(memory_.data());
  auto* packed = arena.take<std::byte>(strip_count * strip_bytes);
  weights_ = {
      .strips = packed,
      .strip_bytes = strip_bytes,
      .strip_count = static_cast<int>(strip_count),
      .groups = static_cast<int>(groups),
      .beyond_l2 = strip_count * strip_bytes > tuning::kBytesWithinEveryL2,
  };

  std::vector<float> bias = matrix.bias;
  if (kernels.weight_bytes == sizeof(float)) {
    scatter(matrix.values, matrix.columns, strips, kernels, packed, strip_bytes);
  } else if (kernels.weight_bytes == sizeof(kernels::Bf16Bits)) {
    scatter(to_bf16(matrix), matrix.columns, strips, kernels, packed, strip_bytes);
  } else {
    const Quantized quantized = quantize(matrix, kernels, grid_);
    scatter(quantized.codes, matrix.columns, strips, kernels, packed, strip_bytes);
    weights_.scales = take_by_lane(arena, quantized.scales, strips, lanes);
    weights_.starts = take_by_lane(arena, quantized.starts, strips, lanes);
    bias = quantized.bias;
  }
  weights_.bias = take_by_lane(arena, bias, strips, lanes);

  if (format.widened == nullptr) return;
  PlainMatrix rounded = rounded_to_bf16(matrix);
  // The same row of zeros that pads the last group keeps even the sign of a zero sum the same.
  rounded.rows = round_up(rounded.rows, kernels.group);
  rounded.values.resize(rounded.rows * rounded.columns);
  widened_ = std::make_unique<PackedMatrix>(rounded, MatrixFormat{format.widened, format.order});
}

PlainMatrix rounded_to_bf16(PlainMatrix matrix) {
  portable_kernels().widen(to_bf16(matrix).data(), matrix.values.data(), std::ssize(matrix.values));
  return matrix;
}

kernels::Operands PackedMatrix::take_operands(Arena& arena, Index operand_rows) const noexcept {
  const Index row_bytes = staggered(round_up(rows_, kernels_->lanes) * kernels_->operand_bytes);
  return {arena.take<std::byte>(operand_rows * row_bytes), row_bytes,
          arena.take<float>(operand_rows), kLeastRange, grid_};
}

}  // namespace raggedrnn::detail
