// How many threads a session has, which the runtime does not say.
#pragma once

#include <algorithm>
#include <atomic>

namespace raggedrnn::onnxruntime {

/// A batch that is cut for more threads than come only loses speed. So calls are cut for as many as
/// have lately taken part in one, and a trial call now and then for twice as many. Trials follow
/// each other while they find more, and grow rare once they do not.
///
/// Runs may overlap. A lost update then costs one of them some speed, and nothing else.
class ThreadCensus {
 public:
  int next_offer() const noexcept { return calls_to_trial_ > 0 ? known_.load() : 2 * known_; }

  /// A call was cut into at most that many tasks at once, and that many threads took them.
  void record(int tasks, int threads) noexcept {
    const int known = known_;
    if (threads > known) {
      known_ = threads;
      calls_to_trial_ = pause_ = shortfalls_ = 0;
    } else if (tasks > known) {
      calls_to_trial_ = pause_ = std::min(8 * pause_ + 1, kLongestPause);
    } else {
      if (calls_to_trial_ > 0) --calls_to_trial_;
      if (tasks > 1) shortfalls_ = threads < tasks ? shortfalls_ + 1 : 0;
      if (shortfalls_ < kMostShortfalls) return;
      known_ = threads;
      shortfalls_ = 0;
    }
  }

 private:
  static constexpr int kLongestPause = 64;   ///< In calls. A vain trial costs up to a third of one.
  static constexpr int kMostShortfalls = 8;  ///< In a row: other runs then have those threads.

  std::atomic<int> known_ = 1;
  std::atomic<int> calls_to_trial_ = 0;
  std::atomic<int> pause_ = 0;
  std::atomic<int> shortfalls_ = 0;
};

}  // namespace raggedrnn::onnxruntime
