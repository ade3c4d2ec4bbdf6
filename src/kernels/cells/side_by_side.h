// Finishes cells that fill only part of a vector, with several sequences side by side in each.
#pragma once

#include <utility>

#include "kernels/cells/activations.h"
#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

/// kCount lanes from rows that are `stride` floats apart, kWidth from each.
template <int kWidth, int kCount = kLanes>
inline auto load_rows(const float* first, Index stride) {
  if constexpr (kCount == kWidth) {
    return load<typename Floats<kWidth>::Vector>(first);
  } else {
    const auto low = load_rows<kWidth, kCount / 2>(first, stride);
    const auto high = load_rows<kWidth, kCount / 2>(first + kCount / 2 / kWidth * stride, stride);
    return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
      return __builtin_shufflevector(low, high, kLane...);
    }(std::make_integer_sequence<int, kCount>());
  }
}

template <int kWidth>
inline void store_rows(float* first, Index stride, F32 values) {
  const auto rows = as<typename Floats<kWidth>::template Array<kLanes / kWidth>>(values);
  unrolled<kLanes / kWidth>([&](int row) { store(first + row * stride, rows.vectors[row]); });
}

/// Like a Place: the first kWidth units of kSideBySideRows rows.
template <int kWidth>
struct RowsPlace {
  static constexpr int kRowsPerVector = kLanes / kWidth;
  static constexpr int kSize = kSideBySideRows / kRowsPerVector;

  template <class Float>
  struct Part {
    Float* first;
    Index stride;

    Bundle<kSize> get() const {
      return Bundle<kSize>::of(
          [&](Index i) { return load_rows<kWidth>(first + i * kRowsPerVector * stride, stride); });
    }
    void set(Bundle<kSize> values) const {
      unrolled<kSize>([&](Index i) {
        store_rows<kWidth>(first + i * kRowsPerVector * stride, stride, values[i]);
      });
    }
  };

  template <class Float>
  Part<Float> in(Float* array, Index row_stride, Index /*vector_stride*/ = 0) const {
    return {array + row * row_stride, row_stride};
  }

  /// Writes the first `units` of each row's values to the output.
  template <class T>
  void write(T* output, const Index* offsets, int units, Bundle<kSize> values) const {
    T staged[kSideBySideRows * kWidth];
    unrolled<kSize>([&](Index i) { store_up_to(staged + i * kLanes, values[i], kLanes); });
    const auto copy = [&](int first, std::size_t count) {
      unrolled<kSideBySideRows>([&](Index i) {
        __builtin_memcpy(output + offsets[row + i] + first, staged + i * kWidth + first,
                         count * sizeof(T));
      });
    };
    if (units == kWidth) return copy(0, kWidth);
    for (int unit = 0; unit < units; ++unit) copy(unit, 1);
  }

  Index row;
};

template <class Formula, int kWidth>
[[gnu::flatten]] void finish_side_by_side(const Step& step, const Area& area,
                                          const float* sums) noexcept {
  const Block<Formula::kGates, kSideBySideLanes> block(
      step, {area.first_row, 0, 0, Formula::kGates}, sums);
  const auto [output, offsets, is_bf16] = block.output();
  const int units = step.finishing->units;
  for (RowsPlace<kWidth> at{0}; at.row < area.rows; at.row += kSideBySideRows) {
    const auto result = Formula::result(block, at, SigmoidAndTanh{});
    block.target(at).set(result);
    if (output == nullptr) continue;
    if (is_bf16) {
      at.write(static_cast<Bf16Bits*>(output), offsets, units, result);
    } else {
      at.write(static_cast<float*>(output), offsets, units, result);
    }
  }
}

template <class Formula, int kWidth>
constexpr Finish side_by_side_kernel() {
  if constexpr (kWidth < kLanes) {
    return finish_side_by_side<Formula, kWidth>;
  } else {
    return nullptr;
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
