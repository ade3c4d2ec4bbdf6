// Notices when memory that belongs to someone else has changed.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// A copy of a model's weights, to compare with the originals, which must outlive it.
///
/// Comparing all of a large model costs more than running a short input, so a comparison covers a
/// share that is in proportion to the input, and the next one covers another share.
class Snapshot {
 public:
  explicit Snapshot(const std::vector<std::span<const std::byte>>& arrays);

  /// Whether the part that is due before `rows` rows of input is unchanged. That is everything for
  /// a small model or a long input, and else cache lines spread evenly over every array.
  bool matches(Index rows) noexcept;

 private:
  struct Array {
    const std::byte* original;
    std::vector<std::byte> copy;
  };

  std::vector<Array> arrays_;
  Index bytes_ = 0;
  Index comparisons_ = 0;
};

}  // namespace raggedrnn::detail
