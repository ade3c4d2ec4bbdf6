// Dense runs from one floating type to another.
#pragma once

#include "kernels/table.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

template <class From, class To>
[[gnu::flatten]] void cast(const From* from, To* to, Index count) noexcept {
  for_each_vector(count, [&](Index i, Index remaining) {
    prefetch_after(from + i, kLanes);
    prefetch_after(to + i, kLanes);
    store_up_to(to + i, load_up_to(from + i, remaining), remaining);
  });
}

}  // namespace
}  // namespace raggedrnn::kernels
