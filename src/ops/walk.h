// The loops that visit arrays of one shape together, whatever their strides.
#pragma once

#include <algorithm>
#include <array>
#include <cstdlib>

#include "raggedrnn/view.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// A nest of loops over some axes, none of them empty. Axes that follow each other in the memory of
/// every array become one loop, so dense arrays of any rank are a single stretch.
///
/// A loop records the innermost axis that it covers, and no strides. One walk therefore serves any
/// number of arrays without allocating.
class Walk {
 public:
  /// The counter of each loop, from the innermost.
  using Position = std::array<Index, kMaxRank>;

  /// Visits the first `axes` axes in the order of the leader's memory. all(test) says whether
  /// test(strides) holds for every other array.
  template <class All>
  static Walk in_memory_order(const ConstView& leader, int axes, const All& all) {
    const Dims& strides = leader.strides();
    std::array<int, kMaxRank> order{};
    int placed = 0;
    for (int axis = axes - 1; axis >= 0; --axis) {
      if (leader.shape()[axis] == 1) continue;
      int slot = placed++;
      for (; slot > 0 && std::abs(strides[order[slot - 1]]) > std::abs(strides[axis]); --slot) {
        order[slot] = order[slot - 1];
      }
      order[slot] = axis;
    }
    Walk walk;
    for (int i = 0; i < placed; ++i) walk.enclose(leader, order[i], all);
    return walk;
  }

  /// Visits one array's axes from `first_axis` on, in row-major order.
  static Walk in_logical_order(const ConstView& view, int first_axis) {
    Walk walk;
    for (int axis = view.rank() - 1; axis >= first_axis; --axis) {
      walk.enclose(view, axis, [](const auto& /*test*/) { return true; });
    }
    return walk;
  }

  Index count() const noexcept { return count_; }

  /// The distance between an array's elements within a stretch.
  Index step(const Dims& strides) const noexcept { return depth_ > 0 ? strides[axes_[0]] : 1; }

  /// Whether the whole walk is one stretch of adjacent elements.
  bool is_dense(const Dims& strides) const noexcept { return depth_ <= 1 && step(strides) == 1; }

  /// An array's stretch that starts at this position.
  template <class Void>
  BasicStrided<Void> stretch(const BasicView<Void>& view, const Position& at) const noexcept {
    Index offset = 0;
    for (int loop = 0; loop < depth_; ++loop) offset += at[loop] * view.strides()[axes_[loop]];
    return BasicStrided<Void>{view.data(), view.type(), step(view.strides())}.at(offset);
  }

  /// Calls visit(position, length) for the stretches that cover steps [begin, end) of the walk.
  template <class Visit>
  void for_each_stretch(Index begin, Index end, const Visit& visit) const {
    Position at{};
    if (depth_ <= 1) {
      at[0] = begin;
      return visit(at, end - begin);
    }
    Index rest = begin;
    for (int loop = 0; rest > 0; ++loop) {
      at[loop] = rest % sizes_[loop];
      rest /= sizes_[loop];
    }
    while (begin < end) {
      const Index length = std::min(sizes_[0] - at[0], end - begin);
      visit(at, length);
      begin += length;
      at[0] = 0;
      for (int loop = 1; loop < depth_ && ++at[loop] == sizes_[loop]; ++loop) at[loop] = 0;
    }
  }

 private:
  Walk() = default;

  /// Adds an axis outside those so far.
  template <class All>
  void enclose(const ConstView& leader, int axis, const All& all) {
    const Index size = leader.shape()[axis];
    if (size == 1) return;
    count_ *= size;
    const auto continues = [&](const Dims& strides) {
      return strides[axis] == strides[axes_[depth_ - 1]] * sizes_[depth_ - 1];
    };
    if (depth_ > 0 && continues(leader.strides()) && all(continues)) {
      sizes_[depth_ - 1] *= size;
    } else {
      axes_[depth_] = axis;
      sizes_[depth_++] = size;
    }
  }

  std::array<int, kMaxRank> axes_{};
  std::array<Index, kMaxRank> sizes_{};
  int depth_ = 0;
  Index count_ = 1;
};

}  // namespace raggedrnn::detail
