// Lets a host, such as Python, end a long call early.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <thread>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// Ends a call whose check asked for it. The outputs are then partly written.
class Interrupted : public std::exception {};

/// From now on, a thread that has made a long call runs `should_stop` five times a second.
void set_interruption_check(bool (*should_stop)() noexcept) noexcept;

/// Whether one call is to stop. The thread that made the call finds out, and tells the others.
class Interruption {
 public:
  /// Any thread of the call may ask. It costs a look at the clock.
  bool poll() noexcept;

  bool requested() const noexcept { return requested_.load(std::memory_order_relaxed); }

 private:
  std::thread::id caller_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_check_{};  ///< Set by the first poll.
  std::atomic<bool> requested_ = false;
};

/// Polls for one thread, after each stretch of work that dwarfs the cost of polling. A short call
/// never polls.
class Progress {
 public:
  explicit Progress(Interruption& interruption) noexcept : interruption_(&interruption) {}

  /// Counts work, in multiply-adds or elements, and says whether the call is to stop.
  bool stop_after(Index work) noexcept {
    unpolled_ += work;
    if (unpolled_ < kWorkBetweenPolls) return false;
    unpolled_ = 0;
    return interruption_->poll();
  }

 private:
  static constexpr Index kWorkBetweenPolls = Index{1} << 20;

  Interruption* interruption_;
  Index unpolled_ = 0;
};

}  // namespace raggedrnn::detail
