// Conversions between element types, written once with the compiler's operators.
#pragma once

#include <cstdint>
#include <utility>

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

/// The nearest bf16, ties to even, in the high half of each lane; the low half is left over from
/// the rounding. A NaN stays one, and subnormals are rounded like any other value.
inline U32 bf16_in_high_half(F32 values) {
  const auto bits = as<U32>(values);
  const U32 nearest = bits + 0x7FFF + ((bits >> 16) & 1);
  return values == values ? nearest : bits | 0x400000;  // NOLINT(misc-redundant-expression)
}

inline F32 round_to_bf16(F32 values) { return as<F32>(bf16_in_high_half(values) & 0xFFFF0000); }

/// A vector of bf16, as bit patterns, from or to half a vector's worth of memory.
inline F32 load_bf16(const std::uint16_t* from) { return as<F32>(load_halves(from) << 16); }
inline void store_bf16(std::uint16_t* to, F32 values) {
  store_halves(to, bf16_in_high_half(values) >> 16);
}

inline F32 load_up_to(const std::uint16_t* from, std::int64_t remaining) {
  if (remaining >= kLanes) return load_bf16(from);
  std::uint16_t padded[kLanes] = {};
  __builtin_memcpy(padded, from, static_cast<std::size_t>(remaining) * sizeof *from);
  return load_bf16(padded);
}

inline void store_up_to(std::uint16_t* to, F32 values, std::int64_t remaining) {
  if (remaining >= kLanes) return store_bf16(to, values);
  std::uint16_t padded[kLanes];
  store_bf16(padded, values);
  __builtin_memcpy(to, padded, static_cast<std::size_t>(remaining) * sizeof *to);
}

/// 2 * kLanes neighbouring elements as floats. Which lane holds which element depends on their
/// type, so a pair suits elementwise work from one type to the same.
struct Pair {
  F32 first;
  F32 second;
};

inline Pair operator+(Pair a, Pair b) { return {a.first + b.first, a.second + b.second}; }

inline Pair load_pair(const float* from) { return {load(from), load(from + kLanes)}; }

inline void store_pair(float* to, Pair values) {
  store(to, values.first);
  store(to + kLanes, values.second);
}

/// Taking bf16 as the two halves of each lane needs no shuffle in either direction.
inline Pair load_pair(const std::uint16_t* from) {
  const auto bits = load<U32>(from);
  return {as<F32>(bits << 16), as<F32>(bits & 0xFFFF0000)};
}

inline void store_pair(std::uint16_t* to, Pair values) {
  store(to, bf16_in_high_half(values.first) >> 16 | as<U32>(round_to_bf16(values.second)));
}

/// Zeroes the lanes from `count` on.
inline F32 keep_first(F32 values, std::int64_t count) {
  if (count >= kLanes) return values;
  const I32 lanes = []<int... kLane>(std::integer_sequence<int, kLane...>) {
    return I32{kLane...};
  }(std::make_integer_sequence<int, kLanes>());
  return lanes < splat(static_cast<std::int32_t>(count)) ? values : F32{};
}

/// Folds all lanes with an associative operation, and leaves the result in each.
template <int kDistance = kLanes / 2, class Vector, class Combine>
inline Vector fold_lanes(Vector values, Combine combine) {
  if constexpr (kDistance == 0) {
    return values;
  } else {
    const Vector partners = [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return __builtin_shufflevector(values, values, (kLane ^ kDistance)...);
    }(std::make_integer_sequence<int, kLanes>());
    return fold_lanes<kDistance / 2>(combine(values, partners), combine);
  }
}

}  // namespace
}  // namespace raggedrnn::simd
