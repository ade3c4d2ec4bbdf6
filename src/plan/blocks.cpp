#include "plan/blocks.h"

#include <algorithm>

#include "platform/memory.h"

namespace raggedrnn::detail::plan {

Block Blocks::take(Index size) {
  size = round_up(std::max<Index>(size, 1), kFloatsPerLine);
  const auto fit = std::ranges::find_if(free_, [&](const auto& range) {
    return range.second >= size || range.first + range.second == end_;
  });
  Index first = end_;
  if (fit != free_.end()) {
    first = fit->first;
    if (fit->second > size) free_[first + size] = fit->second - size;
    free_.erase(fit);
  }
  end_ = std::max(end_, first + size);
  return {first, size};
}

void Blocks::give_back(Block block) {
  auto after = free_.upper_bound(block.first);
  if (after != free_.end() && after->first == block.first + block.size) {
    block.size += after->second;
    after = free_.erase(after);
  }
  if (after != free_.begin()) {
    if (auto& [first, size] = *std::prev(after); first + size == block.first) {
      size += block.size;
      return;
    }
  }
  free_.emplace_hint(after, block.first, block.size);
}

}  // namespace raggedrnn::detail::plan
