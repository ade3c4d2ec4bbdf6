#include "matrix/packed_matrix.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/tuning.h"
#include "matrix/codes.h"
#include "platform/isa.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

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
template <class T, class From>
void scatter(const std::vector<From>& values, Index columns, std::span<const StripSource> strips,
             const kernels::ProductKernels& kernels, std::byte* packed, Index strip_bytes) {
  const int group = kernels.group;
  for (const StripSource& source : strips) {
    for (int k = 0; k * columns < std::ssize(values); ++k) {
      const From* from = &values[k * columns + source.first_column];
      T* to = reinterpret_cast<T*>(packed) + Index{k / group} * kernels.lanes * group + k % group;
      for (Index lane = 0; lane < source.columns; ++lane)
        to[lane * group] = static_cast<T>(from[lane]);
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
  baseline_kernels().narrow(matrix.values.data(), rounded.data(), std::ssize(rounded));
  return rounded;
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
      operand_row_bytes_(staggered(round_up(rows_, kernels_->lanes) * kernels_->operand_bytes)),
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
  if (is_f32()) {
    scatter<float>(matrix.values, matrix.columns, strips, kernels, packed, strip_bytes);
  } else if (!kernels.has_codes) {
    scatter<kernels::Bf16Bits>(to_bf16(matrix), matrix.columns, strips, kernels, packed,
                               strip_bytes);
  } else {
    const Quantized quantized = quantize(matrix, kernels, grid_);
    const auto scatter_codes =
        is_int8() ? scatter<std::int8_t, std::int16_t> : scatter<std::int16_t, std::int16_t>;
    scatter_codes(quantized.codes, matrix.columns, strips, kernels, packed, strip_bytes);
    weights_.scales = take_by_lane(arena, quantized.scales, strips, lanes);
    weights_.starts = take_by_lane(arena, quantized.starts, strips, lanes);
    bias = quantized.bias;
  }
  weights_.bias = take_by_lane(arena, bias, strips, lanes);
  if (const auto tolerance = format.tolerance) {
    evenness_ = {tolerance->faint_code / kernels::kRangeCode,
                 range_for_noise(matrix, tolerance->noise)};
  }

  if (format.widened == nullptr) return;
  PlainMatrix rounded = rounded_to_bf16(matrix);
  // The same row of zeros that pads the last group keeps even the sign of a zero sum the same.
  rounded.rows = round_up(rounded.rows, kernels.group);
  rounded.values.resize(rounded.rows * rounded.columns);
  widened_ = std::make_unique<PackedMatrix>(rounded, MatrixFormat{format.widened, format.order});
}

PlainMatrix rounded_to_bf16(PlainMatrix matrix) {
  baseline_kernels().widen(to_bf16(matrix).data(), matrix.values.data(), std::ssize(matrix.values));
  return matrix;
}

Buffer PackedMatrix::row_by_row() const {
  const Index vector_bytes = kernels_->lanes * Index{sizeof(float)};
  Buffer rows((1 + Index{weights_.groups}) * weights_.strip_count * vector_bytes);
  std::byte* to = std::copy_n(reinterpret_cast<const std::byte*>(weights_.bias),
                              weights_.strip_count * vector_bytes, rows.data());
  for (Index k = 0; k < weights_.groups; ++k) {
    for (Index strip = 0; strip < weights_.strip_count; ++strip) {
      to = std::copy_n(weights_.strips + strip * weights_.strip_bytes + k * vector_bytes,
                       vector_bytes, to);
    }
  }
  return rows;
}

}  // namespace raggedrnn::detail
