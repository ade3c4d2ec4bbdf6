// Values on a fixed grid of 256 codes.
#pragma once

#include <cstdint>

#include "kernels/table.h"
#include "simd/vector.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

using Halves = std::int16_t __attribute__((vector_size(2 * kLanes)));
using Bytes = std::uint8_t __attribute__((vector_size(kLanes)));

/// Where values fall among the codes, from 0 to 255 and not yet rounded.
inline F32 position_on(Grid grid, F32 values) {
  const F32 numbers = values == values ? values : F32{};  // NOLINT(misc-redundant-expression)
  return at_least(at_most(numbers * grid.scale + grid.shift, splat(255.0F)), F32{});
}

inline F32 value_on(Grid grid, F32 codes) { return (codes - grid.shift) / grid.scale; }

inline F32 round_to(Grid grid, F32 values) {
  return value_on(grid, position_on(grid, values) + kRounder - kRounder);
}

// Both conversions go by way of 16 bits, which GCC does with vector instructions.

[[gnu::flatten]] inline void read_codes(const std::uint8_t* from, float* to, Index count,
                                        Grid grid) noexcept {
  for_each_vector(count, [&](Index i, Index remaining) {
    Bytes bytes{};
    __builtin_memcpy(&bytes, from + i, static_cast<std::size_t>(remaining));
    const I32 codes = __builtin_convertvector(__builtin_convertvector(bytes, Halves), I32);
    store_up_to(to + i, value_on(grid, __builtin_convertvector(codes, F32)), remaining);
  });
}

[[gnu::flatten]] inline void write_codes(const float* from, std::uint8_t* to, Index count,
                                         Grid grid) noexcept {
  for_each_vector(count, [&](Index i, Index remaining) {
    const auto codes = as<I32>(position_on(grid, load_up_to(from + i, remaining)) + kRounder);
    const Bytes bytes = __builtin_convertvector(__builtin_convertvector(codes, Halves), Bytes);
    __builtin_memcpy(to + i, &bytes, static_cast<std::size_t>(remaining));
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
