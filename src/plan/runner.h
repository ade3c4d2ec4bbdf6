// A plan at work on a stream: the states of its slots, and a cohort for each thread.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/cohort.h"
#include "raggedrnn/runtime.h"

namespace raggedrnn::detail::plan {

/// It trusts its arguments, and serves one caller at a time. A slot costs only the memory of its
/// states, which visit an arena for each call. Those of a stream's only slot stay there.
class Runner {
 public:
  /// All states start at zero.
  Runner(std::shared_ptr<const Plan> plan, Index slots, const Threads& threads = {.count = 1});

  const Plan& plan() const noexcept { return *plan_; }
  Index slots() const noexcept { return slots_; }

  /// Advances `count` different slots by `frames`: those listed, or all if `chosen` is null. Each
  /// is the sequence of the arrays that has its place in that list. Throws Interrupted if the host
  /// ends a long call. On one thread it does not allocate.
  void advance(const Arrays& arrays, const Index* chosen, Index count, Index frames);

  /// In the plan's layout: see read_state and write_state.
  float* states(Index slot) const noexcept;
  void reset(Index slot) noexcept;

  /// As a cohort's, with the latest inputs.
  std::vector<double> profile(Index frames) { return cohorts_.front().profile(frames); }

 private:
  std::shared_ptr<const Plan> plan_;
  Index slots_;
  Executor* executor_;
  std::vector<Cohort> cohorts_;
  Buffer stored_;
};

}  // namespace raggedrnn::detail::plan
