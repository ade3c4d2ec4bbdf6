#include "views/slots.h"

#include <algorithm>
#include <utility>

#include "views/errors.h"

namespace raggedrnn::detail {

void SlotChecker::check(Index slot, const char* argument) const {
  if (slot < 0 || slot >= std::ssize(is_named_)) {
    fail(argument, ": expected 0 to ", is_named_.size() - 1, ", got ", slot);
  }
}

void SlotChecker::check(std::span<const Index> slots) {
  for (const Index slot : slots) check(slot, "slots");
  const auto again = std::ranges::find_if(
      slots, [&](Index slot) { return std::exchange(is_named_[slot], 1) != 0; });
  for (const Index slot : slots) is_named_[slot] = 0;
  if (again != slots.end()) fail("slots: expected each at most once, got ", *again, " twice");
}

}  // namespace raggedrnn::detail
