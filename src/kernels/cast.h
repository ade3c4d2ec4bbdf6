// Dense runs from one floating type to another.
#pragma once

#include "kernels/run_writer.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

template <bool kUncached, class From, class To>
[[gnu::flatten]] void cast(const From* from, To* to, Index count) noexcept {
  const auto values_at = [&](Index i, Index remaining) { return load_up_to(from + i, remaining); };
  const auto stretch_at = [&](Index i) {
    prefetch_after(from + i, kStretch);
    return stretch_of<To>([&](Index k) { return values_at(i + k, kLanes); });
  };
  write_run(to, count, kUncached, stretch_at, values_at);
  if (kUncached) end_uncached();
}

}  // namespace
}  // namespace raggedrnn::kernels
