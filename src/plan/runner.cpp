#include "plan/runner.h"

#include <algorithm>
#include <array>
#include <utility>

#include "threads/team.h"

namespace raggedrnn::detail::plan {

Runner::Runner(std::shared_ptr<const Plan> plan, Index slots, const Threads& threads)
    : plan_(std::move(plan)),
      slots_(slots),
      executor_(threads.executor),
      stored_(array_bytes(slots > 1 ? slots : 0, plan_->state_floats * Index{sizeof(float)})) {
  std::fill_n(stored_.data(), stored_.size(), std::byte{0});
  const Index count = std::min<Index>(Team(threads).whole_crew().size(), slots);
  cohorts_.reserve(count);
  while (std::ssize(cohorts_) < count) {
    cohorts_.emplace_back(*plan_, std::min<Index>(plan_->cohort_slots, slots));
  }
}

float* Runner::states(Index slot) const noexcept {
  if (slots_ == 1) return cohorts_.front().states(0);
  return reinterpret_cast<float*>(stored_.data()) + slot * plan_->state_floats;
}

void Runner::reset(Index slot) noexcept { std::fill_n(states(slot), plan_->state_floats, 0.0F); }

void Runner::advance(const Arrays& arrays, const Index* chosen, Index count, Index frames) {
  if (count == 0 || frames == 0) return;
  Team team({static_cast<int>(std::min<Index>(count, std::ssize(cohorts_))), executor_});
  const int members = team.members_for(count * frames, plan_->frames_per_thread());
  // The tasks are as even as can be, and each thread can get as many.
  const Index tasks = std::min(count, round_up(ceil_div(count, cohorts_.front().size()), members));

  team.run(members, tasks, [&](Member& member, Index task) {
    Cohort& cohort = cohorts_[member.number];
    const Index first = task * count / tasks;
    const Index size = (task + 1) * count / tasks - first;
    const auto stored = [&](Index m) {
      return states(chosen != nullptr ? chosen[first + m] : first + m);
    };
    std::array<Sequence, tuning::kCohortSlots> sequences;
    for (Index m = 0; m < size; ++m) {
      sequences[m] = {first + m, (first + m) * frames, frames};
      if (slots_ > 1) std::copy_n(stored(m), plan_->state_floats, cohort.states(m));
    }
    // Threads that keep pace take the tasks in turn.
    const bool knows_next = size == 1 && first + members < count;
    cohort.advance(std::span(sequences).first(size), arrays, member.progress,
                   knows_next ? stored(members) : nullptr);
    for (Index m = 0; m < size && slots_ > 1; ++m) {
      std::copy_n(cohort.states(m), plan_->state_floats, stored(m));
    }
  });
}

}  // namespace raggedrnn::detail::plan
