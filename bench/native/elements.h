// Arrays whose element type is chosen at run time, so that one plan serves every precision.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "matrix.h"

namespace bench {

enum class Type : std::uint8_t { f32, bf16, u8 };

/// A u8 is value * kCodeScale + kCodeZero. [-1, 1] takes only 7 bits, because without VNNI oneDNN
/// adds pairs of products in 16 bits, which 8-bit codes would saturate.
inline constexpr float kCodeScale = 63;
inline constexpr float kCodeZero = 64;

constexpr Index size_of(Type type) {
  if (type == Type::f32) return 4;
  return type == Type::bf16 ? 2 : 1;
}

/// A pointer that knows its element type.
class Elements {
 public:
  Elements() = default;
  Elements(void* data, Type type) : data_(static_cast<std::byte*>(data)), type_(type) {}
  Elements(float* data) : Elements(data, Type::f32) {}

  void* data() const { return data_; }
  Type type() const { return type_; }
  explicit operator bool() const { return data_ != nullptr; }
  Elements operator+(Index count) const { return {data_ + count * size_of(type_), type_}; }

  /// `from` has the same type.
  void copy(Elements from, Index count) const {
    std::memcpy(data_, from.data_, static_cast<std::size_t>(count * size_of(type_)));
  }

  /// Stores finite values, rounded to nearest with ties to even.
  void encode(const float* values, Index count) const {
    for (Index i = 0; i < count; ++i) set(i, values[i]);
  }

  void fill(float value, Index count) const {
    for (Index i = 0; i < count; ++i) set(i, value);
  }

  /// Decodes into `values`, and leaves all bits set: NaN, or a code far outside [-1, 1]. A value
  /// that the next run fails to write therefore cannot pass a check.
  void take(float* values, Index count) const {
    for (Index i = 0; i < count; ++i) values[i] = get(i);
    std::memset(data_, 0xFF, static_cast<std::size_t>(count * size_of(type_)));
  }

 private:
  template <class T>
  T& at(Index i) const {
    return static_cast<T*>(data())[i];
  }

  float get(Index i) const {
    if (type_ == Type::f32) return at<float>(i);
    if (type_ == Type::bf16) return std::bit_cast<float>(std::uint32_t{at<std::uint16_t>(i)} << 16);
    return (static_cast<float>(at<std::uint8_t>(i)) - kCodeZero) / kCodeScale;
  }

  void set(Index i, float value) const {
    if (type_ == Type::f32) {
      at<float>(i) = value;
    } else if (type_ == Type::bf16) {
      const auto bits = std::bit_cast<std::uint32_t>(value);
      at<std::uint16_t>(i) = static_cast<std::uint16_t>((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
    } else {
      const float code = std::nearbyint(value * kCodeScale + kCodeZero);
      at<std::uint8_t>(i) = static_cast<std::uint8_t>(std::clamp(code, 0.0F, 255.0F));
    }
  }

  std::byte* data_ = nullptr;
  Type type_ = Type::f32;
};

/// Owns `count` elements that all stand for zero. They stay where they are when it is moved.
class Buffer {
 public:
  Buffer(Index count, Type type)
      : storage_(1, count * size_of(type) / size_of(Type::f32) + 1), type_(type) {
    if (type == Type::u8) begin().fill(0, count);
  }

  Elements begin() const { return {storage_.data(), type_}; }

 private:
  Matrix storage_;
  Type type_;
};

}  // namespace bench
