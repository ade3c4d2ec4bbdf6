// Non-owning, strided views of the caller's arrays.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "raggedrnn/export.h"

namespace raggedrnn {

using Index = std::int64_t;

inline constexpr int kMaxRank = 12;

/// The 8-bit types are codes, which only the Paddle operators take.
enum class DataType : std::uint8_t { f32, bf16, u8, s8 };

/// The high 16 bits of a float.
struct BFloat16 {
  std::uint16_t bits;

  friend bool operator==(BFloat16, BFloat16) = default;
};

/// The DataType of a C++ element type.
template <class T>
struct DataTypeOf;
template <>
struct DataTypeOf<float> : std::integral_constant<DataType, DataType::f32> {};
template <>
struct DataTypeOf<BFloat16> : std::integral_constant<DataType, DataType::bf16> {};
template <>
struct DataTypeOf<std::uint8_t> : std::integral_constant<DataType, DataType::u8> {};
template <>
struct DataTypeOf<std::int8_t> : std::integral_constant<DataType, DataType::s8> {};

/// A shape or a set of strides, held by value.
class Dims {
 public:
  Dims() = default;
  Dims(std::initializer_list<Index> values) : Dims(std::span(values.begin(), values.size())) {}
  explicit Dims(std::span<const Index> values) : rank_(static_cast<int>(values.size())) {
    if (values.size() > kMaxRank) refuse_rank(values.size());
    std::ranges::copy(values, values_.begin());
  }

  int rank() const noexcept { return rank_; }
  Index operator[](int axis) const noexcept { return values_[static_cast<std::size_t>(axis)]; }
  Index& operator[](int axis) noexcept { return values_[static_cast<std::size_t>(axis)]; }
  const Index* begin() const noexcept { return values_.data(); }
  const Index* end() const noexcept { return values_.data() + rank_; }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    // With a predicate this is a short loop, and without one a call of memcmp.
    return std::ranges::equal(a, b, [](Index x, Index y) { return x == y; });
  }

 private:
  [[noreturn]] RAGGEDRNN_API static void refuse_rank(std::size_t rank);

  std::array<Index, kMaxRank> values_{};
  int rank_ = 0;
};

/// Element (i, j, ...) is at data + i * strides[0] + j * strides[1] + ..., counted in elements.
/// Strides may be negative, and zero in an input. The function that receives a view validates it.
template <class Void>
class BasicView {
 public:
  BasicView(Void* data, DataType type, const Dims& shape, const Dims& strides) noexcept
      : data_(data), type_(type), shape_(shape), strides_(strides) {}

  template <class T>
    requires std::is_convertible_v<T*, Void*>
  BasicView(T* data, const Dims& shape, const Dims& strides) noexcept
      : BasicView(data, DataTypeOf<std::remove_const_t<T>>::value, shape, strides) {}

  /// A dense, row-major array.
  template <class T>
    requires std::is_convertible_v<T*, Void*>
  BasicView(T* data, const Dims& shape) noexcept : BasicView(data, shape, shape) {
    std::uint64_t stride = 1;  // Unsigned, since the shape is not validated yet.
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      strides_[axis] = static_cast<Index>(stride);
      stride *= static_cast<std::uint64_t>(shape[axis]);
    }
  }

  /// A View converts to a ConstView.
  template <class Other>
    requires std::is_convertible_v<Other*, Void*>
  BasicView(const BasicView<Other>& other) noexcept
      : BasicView(other.data(), other.type(), other.shape(), other.strides()) {}

  Void* data() const noexcept { return data_; }
  DataType type() const noexcept { return type_; }
  int rank() const noexcept { return shape_.rank(); }
  const Dims& shape() const noexcept { return shape_; }
  const Dims& strides() const noexcept { return strides_; }

 private:
  Void* data_;
  DataType type_;
  Dims shape_;
  Dims strides_;
};

using View = BasicView<void>;
using ConstView = BasicView<const void>;

}  // namespace raggedrnn
