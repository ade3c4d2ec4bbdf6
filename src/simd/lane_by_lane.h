// Loads and stores for 16-byte ISAs, which have no masks and always write through the caches.
#pragma once

#include "simd/types.h"

namespace raggedrnn::simd {
namespace {

static_assert(kLanes == 4);

inline F32 load_first(const float* from, int count) {
  return F32{from[0], count > 1 ? from[1] : 0.0F, count > 2 ? from[2] : 0.0F, 0.0F};
}

inline void store_first(float* to, F32 value, int count) {
  to[0] = value[0];
  if (count > 1) to[1] = value[1];
  if (count > 2) to[2] = value[2];
}

inline U32 load_first_halves(const std::uint16_t* from, int count) {
  return U32{from[0], count > 1 ? from[1] : 0U, count > 2 ? from[2] : 0U, 0U};
}

inline void store_first_halves(std::uint16_t* to, U32 value, int count) {
  for (int lane = 0; lane < count; ++lane) to[lane] = static_cast<std::uint16_t>(value[lane]);
}

inline void store_uncached(void* to, F32 value) { store(to, value); }
inline void end_uncached() {}

}  // namespace
}  // namespace raggedrnn::simd
