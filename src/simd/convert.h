// Conversions between element types, written once with the compiler's operators.
#pragma once

#include <cstdint>
#include <utility>

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

/// The nearest bf16, ties to even, in the high half of each lane; the low half is left over from
/// the rounding. Subnormals are rounded like any other value. A NaN's low half must be zero.
inline U32 nearest_in_high_half(F32 values) {
  const auto bits = as<U32>(values);
  return bits + 0x7FFF + ((bits >> 16) & 1);
}

/// The same for any values. A NaN stays one, and becomes quiet.
inline U32 bf16_in_high_half(F32 values) {
  // NOLINTNEXTLINE(misc-redundant-expression)
  return values == values ? nearest_in_high_half(values) : as<U32>(values) | 0x400000;
}

inline F32 round_to_bf16(F32 values) { return as<F32>(bf16_in_high_half(values) & 0xFFFF0000); }

/// A vector of bf16, as bit patterns, from or to half a vector's worth of memory.
inline F32 load_bf16(const std::uint16_t* from) { return as<F32>(load_halves(from) << 16); }
inline void store_bf16(std::uint16_t* to, F32 values) {
  store_halves(to, bf16_in_high_half(values) >> 16);
}

inline F32 load_up_to(const std::uint16_t* from, std::int64_t remaining) {
  if (remaining >= kLanes) return load_bf16(from);
  return as<F32>(load_first_halves(from, static_cast<int>(remaining)) << 16);
}

inline void store_up_to(std::uint16_t* to, F32 values, std::int64_t remaining) {
  if (remaining >= kLanes) return store_bf16(to, values);
  store_first_halves(to, bf16_in_high_half(values) >> 16, static_cast<int>(remaining));
}

/// The bits of 2 * kLanes bf16, in order.
inline F32 narrow_two(F32 first, F32 second) {
  using Halves = std::uint16_t __attribute__((vector_size(kVectorBytes)));
  const auto a = as<Halves>(bf16_in_high_half(first));
  const auto b = as<Halves>(bf16_in_high_half(second));
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return as<F32>(__builtin_shufflevector(a, b, (2 * kLane + 1)...));
  }(std::make_integer_sequence<int, 2 * kLanes>());
}

/// Takes the lanes from `count` on from `rest`.
inline F32 keep_first(F32 values, std::int64_t count, F32 rest = F32{}) {
  if (count >= kLanes) return values;
  const I32 lanes = []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return I32{kLane...};
  }(std::make_integer_sequence<int, kLanes>());
  return lanes < splat(static_cast<std::int32_t>(count)) ? values : rest;
}

/// Exchanges the lanes in pairs that are kDistance apart, a power of two.
template <int kDistance, class Vector>
inline Vector partners(Vector values) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(values, values, (kLane ^ kDistance)...);
  }(std::make_integer_sequence<int, kLanes>());
}

/// One value in the even lanes, and another in the odd ones.
template <class T>
inline auto alternating(T even, T odd) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
    return __builtin_shufflevector(splat(even), splat(odd), (kLane % 2 * kLanes)...);
  }(std::make_integer_sequence<int, kLanes>());
}

/// Folds all lanes with an associative operation, and leaves the result in each.
template <int kDistance = kLanes / 2, class Vector, class Combine>
inline Vector fold_lanes(Vector values, Combine combine) {
  if constexpr (kDistance == 0) {
    return values;
  } else {
    return fold_lanes<kDistance / 2>(combine(values, partners<kDistance>(values)), combine);
  }
}

}  // namespace
}  // namespace raggedrnn::simd
