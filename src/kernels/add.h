// The sum of dense runs, in one pass over all of them.
#pragma once

#include "kernels/run_writer.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// A stretch as floats, in an order that depends on the type: taking bf16 as the two halves of each
/// lane needs no shuffle in either direction.
inline Bundle<4> load_terms(const float* from) {
  return Bundle<4>::of([&](Index n) { return load(from + n * kLanes); });
}

inline Bundle<4> load_terms(const Bf16Bits* from) {
  return Bundle<4>::of([&](Index n) {
    const auto bits = load<U32>(from + n / 2 * 2 * kLanes);
    return as<F32>(n % 2 == 0 ? bits << 16 : bits & 0xFFFF0000);
  });
}

/// A NaN that comes of adding bf16 is quiet, and its low half is zero.
template <class T>
inline Stretch<T> bits_of_sums(Bundle<4> sums) {
  if constexpr (sizeof(T) == sizeof(float)) {
    return sums;
  } else {
    return Stretch<T>::of([&](Index n) {
      const U32 low = nearest_in_high_half(sums[2 * n]) >> 16;
      return as<F32>(low | (nearest_in_high_half(sums[2 * n + 1]) & 0xFFFF0000));
    });
  }
}

template <class T>
[[gnu::flatten]] void add(const void* const* xs, int terms, void* out, Index count,
                          bool uncached) noexcept {
  const auto term = [xs](int n) { return static_cast<const T*>(xs[n]); };
  const auto stretch_at = [&](Index i) {
    prefetch_after(term(0) + i, kStretch);
    if (terms == 1) {
      return stretch_of<T>([&](Index k) { return load_up_to(term(0) + i + k, kLanes); });
    }
    Bundle<4> sums = load_terms(term(0) + i);
    for (int n = 1; n < terms; ++n) {
      prefetch_after(term(n) + i, kStretch);
      sums = sums + load_terms(term(n) + i);
    }
    return bits_of_sums<T>(sums);
  };
  write_run(static_cast<T*>(out), count, uncached, stretch_at, [&](Index i, Index remaining) {
    F32 sum = load_up_to(term(0) + i, remaining);
    for (int n = 1; n < terms; ++n) sum += load_up_to(term(n) + i, remaining);
    return sum;
  });
  if (uncached) end_uncached();
}

}  // namespace
}  // namespace raggedrnn::kernels
