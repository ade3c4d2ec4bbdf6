// Several vectors that go through a formula together, one operation at a time.
//
// An activation is a chain of some twenty dependent instructions. Taken one vector after another,
// the chains overflow the CPU's scheduler before enough of them overlap to keep it busy.
#pragma once

#include <utility>

#include "simd/vector.h"

namespace raggedrnn::simd {
namespace {

template <int kSize>
struct Bundle {
  F32 vectors[kSize];

  /// The bundle of vector_at(0), vector_at(1) and so on.
  template <class VectorAt>
  static Bundle of(VectorAt vector_at) {
    return [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
      return Bundle{{vector_at(kIndex)...}};
    }(std::make_integer_sequence<int, kSize>());
  }

  static Bundle all(float value) {
    return of([value](int) { return splat(value); });
  }

  F32 operator[](std::int64_t i) const { return vectors[i]; }

  friend Bundle operator+(Bundle a, Bundle b) {
    return of([&](int i) { return a[i] + b[i]; });
  }
  friend Bundle operator-(Bundle a, Bundle b) {
    return of([&](int i) { return a[i] - b[i]; });
  }
  friend Bundle operator-(Bundle a) {
    return of([&](int i) { return -a[i]; });
  }
  friend Bundle operator*(Bundle a, Bundle b) {
    return of([&](int i) { return a[i] * b[i]; });
  }
  friend Bundle operator/(Bundle a, Bundle b) {
    return of([&](int i) { return a[i] / b[i]; });
  }
};

template <int kSize>
inline Bundle<kSize> flushed(Bundle<kSize> x) {
  return Bundle<kSize>::of([&](int i) { return flushed(x[i]); });
}

template <int kSize>
inline Bundle<kSize> fma(Bundle<kSize> a, Bundle<kSize> b, Bundle<kSize> c) {
  return Bundle<kSize>::of([&](int i) { return fma(a[i], b[i], c[i]); });
}

}  // namespace
}  // namespace raggedrnn::simd
