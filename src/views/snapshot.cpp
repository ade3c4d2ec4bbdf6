#include "views/snapshot.h"

#include <algorithm>
#include <cstring>

namespace raggedrnn::detail {
namespace {

constexpr Index kSmallModelBytes = Index{128} << 10;
constexpr Index kRowsForEverything = 1024;
constexpr Index kSampleBytes = 64;
constexpr Index kLeastSamples = 8;  ///< Of each array.

}  // namespace

Snapshot::Snapshot(const std::vector<std::span<const std::byte>>& arrays) {
  for (const auto& array : arrays) {
    arrays_.push_back({array.data(), {array.begin(), array.end()}});
    bytes_ += std::ssize(array);
  }
}

bool Snapshot::matches(Index rows) noexcept {
  const Index most_gap = bytes_ <= kSmallModelBytes ? 1 : kRowsForEverything / (rows + 1);
  ++comparisons_;
  return std::ranges::all_of(arrays_, [&](const Array& array) {
    const Index size = std::ssize(array.copy);
    // An odd gap does not keep to the same columns of a matrix whose width is a power of two.
    const Index gap = std::min(most_gap, size / (kSampleBytes * kLeastSamples)) | 1;
    const Index length = gap == 1 ? size : kSampleBytes;
    for (Index at = comparisons_ % gap * length; at < size; at += gap * length) {
      const auto count = static_cast<std::size_t>(std::min(length, size - at));
      if (std::memcmp(array.original + at, array.copy.data() + at, count) != 0) return false;
    }
    return true;
  });
}

}  // namespace raggedrnn::detail
