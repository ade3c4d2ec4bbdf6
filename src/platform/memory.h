// Aligned memory: owned buffers, a reusable scratch buffer, and an arena to carve them up.
#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

inline constexpr Index kCacheLine = 64;
inline constexpr Index kFloatsPerLine = kCacheLine / sizeof(float);

constexpr Index ceil_div(Index value, Index unit) { return (value + unit - 1) / unit; }
constexpr Index round_up(Index value, Index unit) { return ceil_div(value, unit) * unit; }

/// Rounds up to an odd number of cache lines. Rows that far apart fall in different cache sets,
/// where a power-of-two stride would put all rows of a tile in one.
constexpr Index staggered(Index bytes) { return (ceil_div(bytes, kCacheLine) | 1) * kCacheLine; }

/// The same for rows of floats, counted in floats.
constexpr Index float_stride(Index width) {
  constexpr Index kSize = sizeof(float);
  return staggered(width * kSize) / kSize;
}

/// The size of an array, in whole cache lines. Throws std::bad_alloc if no memory could hold it.
Index array_bytes(Index count, Index bytes_each);

/// Uninitialised bytes that start on a cache line.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Index bytes);

  std::byte* data() const noexcept { return data_.get(); }
  Index size() const noexcept { return data_ ? size_ : 0; }

 private:
  struct Free {
    std::align_val_t alignment;
    void operator()(std::byte* data) const noexcept { ::operator delete(data, alignment); }
  };

  std::unique_ptr<std::byte, Free> data_;
  Index size_ = 0;
};

/// Borrows the buffer of an earlier call, grown to `bytes`. Calls of changing shapes then neither
/// allocate nor fault pages in. A very large buffer is freed when the loan ends.
class Scratch {
 public:
  explicit Scratch(Index bytes);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const noexcept { return buffer_->data(); }

 private:
  std::unique_ptr<Buffer> buffer_;
};

/// Hands out consecutive arrays, each on its own cache line. Without memory it only measures, so
/// the code that lays arrays out is also the code that sizes them.
class Arena {
 public:
  explicit Arena(std::byte* memory = nullptr) noexcept : memory_(memory) {}

  template <class T>
  T* take(Index count) noexcept {
    T* array = memory_ != nullptr ? reinterpret_cast<T*>(memory_ + used_) : nullptr;
    used_ += round_up(count * Index{sizeof(T)}, kCacheLine);
    return array;
  }

  Index used() const noexcept { return used_; }

 private:
  std::byte* memory_;
  Index used_ = 0;
};

}  // namespace raggedrnn::detail
