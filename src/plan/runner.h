// A plan at work: an arena, and the states of some slots.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/plan.h"
#include "platform/memory.h"

namespace raggedrnn::detail::plan {

/// It trusts its arguments, and serves one thread at a time. After construction, only `profile`
/// allocates. All slots share the one arena, which keeps the states of the last one that advanced.
class Runner {
 public:
  /// All states start at zero.
  Runner(std::shared_ptr<const Plan> plan, Index slots);

  const Plan& plan() const noexcept { return *plan_; }
  Index slots() const noexcept { return slots_; }

  /// Advances each slot by `frames`. There is an array for each of the plan's inputs and outputs,
  /// [slots][frames][size]. Throws Interrupted if the host ends a long call.
  void advance(std::span<const float* const> inputs, std::span<float* const> outputs, Index frames);

  /// One of the plan's states, in the model's own order.
  void get_state(Index slot, const StatePart& state, float* to) const noexcept;
  void set_state(Index slot, const StatePart& state, const float* from) noexcept;
  void reset(Index slot) noexcept;

  /// The typical seconds of each step, in that many more frames of the latest slot's latest inputs.
  std::vector<double> profile(Index frames);

 private:
  float* stored_states(Index slot) const noexcept;
  float* states_of(Index slot) const noexcept {
    return slot == resident_ ? arena_ : stored_states(slot);
  }
  void make_resident(Index slot) noexcept;

  std::shared_ptr<const Plan> plan_;
  Index slots_;
  Buffer memory_;
  float* arena_;
  Buffer stored_;
  Index resident_ = 0;
};

}  // namespace raggedrnn::detail::plan
