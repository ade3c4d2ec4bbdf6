// The places of a stream's rows in an array.
#pragma once

#include <cstdint>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// Where the rows of some steps lie: each slot's for one step, then for the next.
class RowOffsets {
 public:
  explicit RowOffsets(Index most_rows) : offsets_(most_rows) {}

  struct Spacing {
    Index slots;
    Index steps;
    Index per_slot;
    Index per_step;

    bool operator==(const Spacing&) const = default;
  };

  /// A host's strides seldom change from call to call.
  void space(const Spacing& spacing) noexcept {
    if (spacing == spacing_) return;
    spacing_ = spacing;
    for (Index row = 0, step = 0; step < spacing.steps; ++step) {
      for (Index slot = 0; slot < spacing.slots; ++slot) {
        // A short call's stride may overflow for steps that it does not have.
        const auto moved = static_cast<std::uint64_t>(step) * spacing.per_step;
        offsets_[row++] = static_cast<Index>(slot * spacing.per_slot + moved);
      }
    }
  }

  const Index* data() const noexcept { return offsets_.data(); }

 private:
  Spacing spacing_{};
  std::vector<Index> offsets_;
};

}  // namespace raggedrnn::detail
