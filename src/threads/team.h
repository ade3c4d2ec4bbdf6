// Shares a call's tasks among the threads that it may use.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <optional>

#include "platform/cpu_limits.h"
#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"
#include "threads/crew.h"
#include "threads/interruption.h"
#include "threads/reservation.h"
#include "threads/thread_pool.h"
#include "views/errors.h"

namespace raggedrnn::detail {

/// One of the threads of a call. It runs one task at a time, so its number can index scratch
/// memory that the caller allocated; tasks then need no allocation of their own.
struct Member {
  int number;
  Progress progress;  ///< A task reports its work here, and returns early when told to stop.
};

class Team {
 public:
  explicit Team(const Threads& threads)
      : most_(threads.count == 0 ? threads_by_environment() : threads.count),
        executor_(threads.executor) {
    if (most_ < 0 || most_ > kMaxThreads) {
      fail("threads: expected 1 to ", kMaxThreads, ", or 0 for the default, got ", most_);
    }
  }

  /// How many members can each be given `least_each` of the work.
  int members_for(Index work, Index least_each) {
    if (work / least_each < 2) return 1;
    if (most_ == 0) most_ = default_threads();  // It makes a system call, so small calls skip it.
    if (executor_ == nullptr && !reservation_) most_ = reservation_.emplace(most_).threads();
    return static_cast<int>(std::min<Index>(work / least_each, most_));
  }

  /// The same threads, to share single steps.
  Crew crew_of(int members) const { return {members, executor_}; }
  Crew whole_crew() const { return crew_of(most_ == 0 ? default_threads() : most_); }

  /// Calls work(member, task) for each task. Member m starts with task m, and the rest go in order
  /// to whoever is free. Throws Interrupted if a member was told to stop.
  template <class Work>
  void run(int members, Index tasks, const Work& work) {
    std::atomic<Index> next = members;
    const auto serve = [&](int number) {
      Member member{number, Progress(interruption_)};
      for (Index task = number; task < tasks && !interruption_.requested();
           task = members == 1 ? task + 1 : next++) {
        work(member, task);
      }
    };
    if (members == 1) {
      serve(0);
    } else if (executor_ != nullptr) {
      executor_->run(members, std::cref(serve));
    } else {
      run_on_pool(members, std::cref(serve), interruption_);
    }
    if (interruption_.requested()) throw Interrupted();
  }

 private:
  int most_;  ///< 0 until the default is needed.
  Executor* executor_;
  std::optional<Reservation> reservation_;
  Interruption interruption_;
};

}  // namespace raggedrnn::detail
