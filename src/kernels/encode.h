// Rows of f32 values to the operands of a product.
#pragma once

#include "kernels/grid.h"
#include "kernels/table.h"
#include "kernels/tile.h"
#include "simd/convert.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

/// max(least, |values|). Magnitudes are compared as integers, which puts NaN above all others, so
/// that a row's range carries a NaN that its codes cannot.
template <class Values>
inline float range_of(Values values, int width, float least) {
  const auto larger = [](I32 a, I32 b) { return a > b ? a : b; };
  I32 most = as<I32>(splat(least));
  for_each_vector(width, [&](Index k, Index remaining) {
    most = larger(most, as<I32>(values(k, remaining)) & 0x7FFFFFFF);
  });
  return as<F32>(fold_lanes(most, larger))[0];
}

/// Stores rows of operands. row_of(row)(k, remaining) gives the vector at k, with zeros past the
/// end. In int8 the rows' ranges are already in place.
template <class Dot, class RowOf>
inline void store_operands(RowOf row_of, Index rows, int width, const Operands& to) {
  const auto store_rows = [&, first = to.rows, row_bytes = to.row_bytes](auto converter_of) {
    for (Index row = 0; row < rows; ++row) {
      auto* operands = reinterpret_cast<typename Dot::Operand*>(first + row * row_bytes);
      const auto values = row_of(row);
      const auto convert = converter_of(row);
      for_each_vector(width, [&](Index k, Index remaining) {
        Dot::encode(operands + k, convert(values(k, remaining)));
      });
    }
  };
  if constexpr (!kSumsCodes<Dot>) {
    store_rows([](Index) { return [](F32 x) { return x; }; });
  } else if (const Grid grid = to.grid; grid.scale != 0) {
    store_rows([grid](Index) {
      return [grid](F32 x) {
        return as<U32>(position_on(grid, x) + (kRounder + Dot::kZeroCode - 128));
      };
    });
  } else {
    // The multiplication is not fused, so that every ISA decides ties alike.
    store_rows([ranges = to.ranges](Index row) {
      const float scale = kLargestCode / ranges[row];
      return [scale](F32 x) { return as<U32>(x * scale + (kRounder + Dot::kZeroCode)); };
    });
  }
}

template <class Dot, class T>
inline void encode_rows(const T* base, const Index* offsets, int rows, int width,
                        const Operands& to, bool has_ranges) {
  const auto row_of = [=](Index row) {
    return [x = base + offsets[row]](Index k, Index remaining) {
      return load_up_to(x + k, remaining);
    };
  };
  if constexpr (kSumsCodes<Dot>) {
    for (Index row = 0; row < rows && !has_ranges; ++row) {
      to.ranges[row] = to.grid.scale != 0 ? 1 : range_of(row_of(row), width, to.least_range);
    }
  }
  store_operands<Dot>(row_of, rows, width, to);
}

template <class Dot>
[[gnu::flatten]] void encode(const Rows<const void>& from, int rows, int width, const Operands& to,
                             bool has_ranges) noexcept {
  if (from.is_bf16) {
    encode_rows<Dot>(static_cast<const Bf16Bits*>(from.base), from.offsets, rows, width, to,
                     has_ranges);
  } else {
    encode_rows<Dot>(static_cast<const float*>(from.base), from.offsets, rows, width, to,
                     has_ranges);
  }
}

constexpr int kFewValues = 8;

/// A value below 1/64 of its row's range gets a code of at most 2, and so keeps one bit of itself
/// at best. A row is uneven if that befalls more than a quarter of its values, and more than a few.
/// Zeros lose nothing. Of normally distributed values it is 3 to 5 %, and of a power spectrum most.
template <class T>
inline bool is_uneven(const T* row, int width, float range) {
  const I32 least = as<I32>(splat(range / 64));
  I32 counts{};
  for_each_vector(width, [&](Index k, Index remaining) {
    const I32 magnitude = as<I32>(load_up_to(row + k, remaining)) & 0x7FFFFFFF;
    counts -= as<U32>(magnitude - 1) < as<U32>(least - 1);
  });
  const int count = fold_lanes(counts, [](I32 a, I32 b) { return a + b; })[0];
  return count > kFewValues && count > width / 4;
}

[[gnu::flatten]] inline int find_uneven(const Rows<const void>& from, int rows, int width,
                                        const float* ranges, int* found) noexcept {
  int count = 0;
  for (int row = 0; row < rows && width > kFewValues; ++row) {
    const auto check = [&](const auto* base) {
      return is_uneven(base + from.offsets[row], width, ranges[row]);
    };
    if (from.is_bf16 ? check(static_cast<const Bf16Bits*>(from.base))
                     : check(static_cast<const float*>(from.base))) {
      found[count++] = row;
    }
  }
  return count;
}

template <class Dot>
void round_in_place(float* values, Index count, Grid grid) noexcept {
  for (Index i = 0; i < count; i += kLanes) {
    const F32 x = load(values + i);
    store(values + i, kSumsCodes<Dot> ? round_to(grid, x) : round_to_bf16(x));
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
