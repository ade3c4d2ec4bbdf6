// The vector layer for the ISA that this object is compiled for. Each ISA's header defines:
//
//   kRegisters                 how many vector registers there are
//   fma(a, b, c)               a * b + c, fused where the ISA can
//   at_most(x, limit)          the minimum, and NaN if x is
//   at_least(x, limit)         the maximum, and NaN if x is
//   load_first(from, n)        n < kLanes floats, then zeros; touches no other memory
//   store_first(to, x, n)      likewise
#pragma once

#if defined(RAGGEDRNN_PORTABLE)
#include "simd/portable.h"
#elif defined(__AVX512F__)
#include "simd/avx512.h"
#elif defined(__AVX2__)
#include "simd/avx2.h"
#elif defined(__aarch64__)
#include "simd/neon.h"
#else
#error "No vector layer matches these compiler flags"
#endif

namespace raggedrnn::simd {
namespace {

/// The next vector of an array that has `remaining` > 0 elements left.
inline F32 load_up_to(const float* from, std::int64_t remaining) {
  return remaining >= kLanes ? load(from) : load_first(from, static_cast<int>(remaining));
}

inline void store_up_to(float* to, F32 value, std::int64_t remaining) {
  if (remaining >= kLanes) {
    store(to, value);
  } else {
    store_first(to, value, static_cast<int>(remaining));
  }
}

}  // namespace
}  // namespace raggedrnn::simd
