// Hands out ranges of an arena that does not exist yet. It knows only sizes.
#pragma once

#include <map>

#include "raggedrnn/view.h"

namespace raggedrnn::detail::plan {

struct Block {
  Index first;
  Index size;
};

/// Each block gets the lowest range that is free and large enough. That is not the smallest arena
/// there could be, but it soon reuses what is still in the cache.
class Blocks {
 public:
  /// In whole cache lines of floats.
  Block take(Index size);
  void give_back(Block block);

  /// Past every block that was ever taken.
  Index end() const noexcept { return end_; }

 private:
  std::map<Index, Index> free_;  ///< Sizes by first float. No two ranges touch.
  Index end_ = 0;
};

}  // namespace raggedrnn::detail::plan
