// A plan at work on a few sequences, which take each step together.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "engine/schedule.h"
#include "kernels/tuning.h"
#include "plan/plan.h"
#include "platform/memory.h"
#include "threads/interruption.h"
#include "views/elements.h"

namespace raggedrnn::detail::plan {

/// Where a caller has one input or output of every frame.
template <class Void>
struct Frames {
  BasicStrided<Void> first;
  RowMap rows;
};

/// One entry for each of a plan's inputs and outputs.
struct Arrays {
  std::span<const Frames<const void>> inputs;
  std::span<const Frames<void>> outputs;
};

/// An arena for each member. It trusts its arguments, and after construction only `profile`
/// allocates. The plan must outlive it.
class Cohort {
 public:
  Cohort(const Plan& plan, Index size);

  Index size() const noexcept { return size_; }

  /// The plan's state_floats, in its layout. They start at zero.
  float* states(Index member) const noexcept { return first_ + offsets_[member]; }

  /// Takes each member through the frames of its sequence, unless `progress` says to stop. A
  /// frame's inputs are all read before its outputs are written.
  ///
  /// A lone member fetches `upcoming`, another slot's states, into the cache during its last frame.
  void advance(Group sequences, const Arrays& arrays, Progress& progress,
               const float* upcoming = nullptr) noexcept;

  /// The typical seconds of each step, in that many more frames of the first member.
  std::vector<double> profile(Index frames);

 private:
  void take_steps(int members) const noexcept;
  void take_steps_and_fetch(const float* upcoming) const noexcept;

  const Plan* plan_;
  Index size_;
  Index stride_;
  Buffer memory_;
  float* first_;
  std::array<Index, tuning::kCohortSlots> offsets_{};
};

/// Between a plan's layout of its states, and one state in the model's own order.
void read_state(const StatePart& state, ConstStrided from, float* states) noexcept;
void write_state(const StatePart& state, const float* states, Strided to) noexcept;

}  // namespace raggedrnn::detail::plan
