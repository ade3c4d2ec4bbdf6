// The sum of dense runs, in one pass over all of them.
#pragma once

#include "kernels/table.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

template <class T>
[[gnu::flatten]] void add(const void* const* xs, int terms, void* out, Index count) noexcept {
  constexpr int kStep = 4 * kLanes;
  const auto term = [xs](int n) { return static_cast<const T*>(xs[n]); };
  T* to = static_cast<T*>(out);

  Index i = 0;
  for (; i + kStep <= count; i += kStep) {
    prefetch_after(term(0) + i, kStep);
    Pair low = load_pair(term(0) + i);
    Pair high = load_pair(term(0) + i + kStep / 2);
    for (int n = 1; n < terms; ++n) {
      prefetch_after(term(n) + i, kStep);
      low = low + load_pair(term(n) + i);
      high = high + load_pair(term(n) + i + kStep / 2);
    }
    prefetch_after(to + i, kStep);
    store_pair(to + i, low);
    store_pair(to + i + kStep / 2, high);
  }
  for_each_vector(count - i, [&](Index k, Index remaining) {
    F32 sum = load_up_to(term(0) + i + k, remaining);
    for (int n = 1; n < terms; ++n) sum += load_up_to(term(n) + i + k, remaining);
    store_up_to(to + i + k, sum, remaining);
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
