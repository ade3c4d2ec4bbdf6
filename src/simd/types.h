// Vector types of RAGGEDRNN_VECTOR_BYTES bytes, with the compiler's own operators.
//
// Everything in src/simd/ and the kernel headers has internal linkage. These files are compiled
// once per ISA, and the linker must never trade one ISA's copy of a function for another's.
#pragma once

#include <cstdint>

namespace raggedrnn::simd {
namespace {

constexpr int kVectorBytes = RAGGEDRNN_VECTOR_BYTES;
constexpr int kLanes = kVectorBytes / 4;

using F32 = float __attribute__((vector_size(kVectorBytes)));
using I32 = std::int32_t __attribute__((vector_size(kVectorBytes)));
using U32 = std::uint32_t __attribute__((vector_size(kVectorBytes)));

/// Shorter vectors, which are parts of an F32.
template <int kCount>
struct Floats {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops a dependent attribute from an alias.
  typedef float Vector __attribute__((vector_size(4 * kCount)));

  template <int kSize>
  struct Array {
    Vector vectors[kSize];
  };
};

/// The same bits as another type.
template <class To, class From>
inline To as(From value) {
  return __builtin_bit_cast(To, value);
}

/// Loads and stores need no alignment.
template <class Vector = F32>
inline Vector load(const void* from) {
  Vector value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class Vector>
inline void store(void* to, Vector value) {
  __builtin_memcpy(to, &value, sizeof value);
}

/// Subtracting zero keeps every value, -0 too, so only the broadcast is compiled.
inline F32 splat(float value) { return value - F32{}; }
inline I32 splat(std::int32_t value) { return value - I32{}; }

}  // namespace
}  // namespace raggedrnn::simd
