// Writes a dense run of results, for the small operators.
#pragma once

#include "kernels/vector_table.h"
#include "simd/bundle.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// The bulk of a run is written this many elements at a time.
constexpr Index kStretch = Index{4} * kLanes;

/// Their bits, as they will lie in memory.
template <class T>
using Stretch = Bundle<kStretch * sizeof(T) / kVectorBytes>;

template <class T>
inline Stretch<T> stretch_of(auto vector_at) {
  return Stretch<T>::of([&](Index n) {
    if constexpr (sizeof(T) == sizeof(float)) {
      return vector_at(n * kLanes);
    } else {
      return narrow_two(vector_at(2 * n * kLanes), vector_at((2 * n + 1) * kLanes));
    }
  });
}

/// stretch_at(i) gives the results from element i on. At the run's ends, values_at(i, remaining)
/// gives a vector of them. If `uncached`, the caller ends with end_uncached().
template <class T>
inline void write_run(T* to, Index count, bool uncached, auto stretch_at, auto values_at) {
  const auto write_ends = [&](Index first, Index length) {
    for_each_vector(length, [&](Index k, Index remaining) {
      store_up_to(to + first + k, values_at(first + k, remaining), remaining);
    });
  };
  constexpr Index kPerVector = kVectorBytes / sizeof(T);
  Index i = 0;
  const auto write_bulk = [&](auto write) {
    for (; i + kStretch <= count; i += kStretch) {
      const Stretch<T> bits = stretch_at(i);
      unrolled<sizeof bits / kVectorBytes>(
          [&](Index n) { write(to + i + n * kPerVector, bits[n]); });
    }
  };
  if (uncached && count >= 2 * kStretch) {
    i = static_cast<Index>(-reinterpret_cast<std::uintptr_t>(to) % 64 / sizeof(T));
    write_ends(0, i);
    write_bulk([](T* place, F32 bits) { store_uncached(place, bits); });
  } else {
    write_bulk([](T* place, F32 bits) {
      prefetch_after(place, 1);
      store(place, bits);
    });
  }
  write_ends(i, count - i);
}

}  // namespace
}  // namespace raggedrnn::kernels
