// Shares a call's tasks among the threads that it may use.
#pragma once

#include <algorithm>
#include <atomic>
#include <functional>

#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"
#include "runtime/thread_pool.h"
#include "views/errors.h"

namespace raggedrnn::detail {

class Team {
 public:
  explicit Team(const Threads& threads)
      : most_(threads.count == 0 ? default_threads() : threads.count),
        executor_(threads.executor != nullptr ? threads.executor : &thread_pool()) {
    if (most_ < 1 || most_ > kMaxThreads) {
      fail("threads: expected 1 to ", kMaxThreads, ", got ", most_);
    }
  }

  /// How many members can each be given `least_each` of the work.
  int members_for(Index work, Index least_each) const {
    return static_cast<int>(std::clamp<Index>(work / least_each, 1, most_));
  }

  /// Calls work(member, task) for each task. A member runs one task at a time, so its number can
  /// index scratch memory that the caller allocated; tasks then need no allocation of their own.
  /// Member m starts with task m, and the rest go in order to whoever is free.
  template <class Work>
  void run(int members, Index tasks, const Work& work) const {
    if (members == 1) {
      for (Index task = 0; task < tasks; ++task) work(0, task);
      return;
    }
    std::atomic<Index> next = members;
    const auto serve = [&](int member) {
      for (Index task = member; task < tasks; task = next++) work(member, task);
    };
    executor_->run(members, std::cref(serve));
  }

 private:
  int most_;
  Executor* executor_;
};

}  // namespace raggedrnn::detail
