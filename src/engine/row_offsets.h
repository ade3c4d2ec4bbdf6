// The places of a stream's rows in an array.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// Where the rows of some steps lie: each slot's for one step, then for the next.
class RowOffsets {
 public:
  RowOffsets(Index slots, Index steps) : slots_(slots), offsets_(slots * steps) {}

  /// A host's strides seldom change from call to call.
  void space(Index per_slot, Index per_step) noexcept {
    const std::pair spacing(slots_ > 1 ? per_slot : 0, per_step);
    if (std::exchange(spacing_, spacing) == spacing) return;
    for (Index row = 0, step = 0; row < std::ssize(offsets_); ++step) {
      for (Index slot = 0; slot < slots_; ++slot) {
        // A short call's stride may overflow for steps that it does not have.
        const auto moved = static_cast<std::uint64_t>(step) * per_step;
        offsets_[row++] = static_cast<Index>(slot * spacing.first + moved);
      }
    }
  }

  const Index* data() const noexcept { return offsets_.data(); }

 private:
  Index slots_;
  std::pair<Index, Index> spacing_{};
  std::vector<Index> offsets_;
};

}  // namespace raggedrnn::detail
