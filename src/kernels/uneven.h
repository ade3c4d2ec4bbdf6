// Finds the rows that one scale cannot cover, such as those of a raw spectrum.
#pragma once

#include "kernels/table.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

constexpr int kFewValues = 8;

/// More than a quarter of the values are faint, and more than a few. Zeros lose nothing, and do not
/// count. In int8, 3 to 5 % of normally distributed values are faint, and most of a power spectrum.
template <class T>
inline bool has_many_faint(const T* row, int width, float faint_below) {
  const I32 least = as<I32>(splat(faint_below));
  I32 counts{};
  for_each_vector(width, [&](Index k, Index remaining) {
    const I32 magnitude = magnitude_bits(load_up_to(row + k, remaining));
    counts -= as<U32>(magnitude - 1) < as<U32>(least - 1);
  });
  const int count = fold_lanes(counts, [](I32 a, I32 b) { return a + b; })[0];
  return count > kFewValues && count > width / 4;
}

template <class T>
inline bool has_negative(const T* row, int width) {
  for (Index k = 0; k < width; k += kLanes) {
    if (any_lane(load_up_to(row + k, width - k) < F32{})) return true;
  }
  return false;
}

/// Rounding errors cancel only among values of both signs. Where none is negative, the faint ones
/// all shrink, and no range is harmless.
[[gnu::flatten]] inline int find_uneven(const Rows<const void>& from, int rows, int width,
                                        const float* ranges, Evenness rule, bool* marks) noexcept {
  if (width <= kFewValues) return 0;
  int count = 0;
  for (int row = 0; row < rows; ++row) {
    const auto is_uneven = [&](const auto* base) {
      const auto* values = base + from.offsets[row];
      if (ranges[row] <= rule.harmless_range && has_negative(values, width)) return false;
      return has_many_faint(values, width, ranges[row] * rule.faint_share);
    };
    marks[row] = from.is_bf16 ? is_uneven(static_cast<const Bf16Bits*>(from.base))
                              : is_uneven(static_cast<const float*>(from.base));
    count += marks[row] ? 1 : 0;
  }
  return count;
}

}  // namespace
}  // namespace raggedrnn::kernels
