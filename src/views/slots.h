// Validation of a list of a stream's slots.
#pragma once

#include <span>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// A check allocates nothing, and its time depends only on the length of the list.
class SlotChecker {
 public:
  explicit SlotChecker(Index batch) : is_named_(batch) {}

  void check(Index slot, const char* argument = "slot") const;

  /// Also refuses a slot that is named twice.
  void check(std::span<const Index> slots);

 private:
  std::vector<char> is_named_;  ///< All 0 between checks.
};

}  // namespace raggedrnn::detail
