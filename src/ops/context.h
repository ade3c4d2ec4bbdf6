// Where one call of a small operator runs: its kernels and its threads.
#pragma once

#include <algorithm>
#include <string_view>

#include "ops/walk.h"
#include "runtime/float_mode.h"
#include "runtime/isa.h"
#include "runtime/memory.h"
#include "runtime/team.h"

namespace raggedrnn::detail {

class OpContext {
 public:
  OpContext(std::string_view isa, const Threads& threads)
      : kernels_(find_isa(isa).table.vector), team_(threads) {}

  const kernels::VectorKernels& kernels() const noexcept { return *kernels_; }
  const kernels::OpKernels& kernels(DataType type) const noexcept {
    return type == DataType::f32 ? kernels_->f32 : kernels_->bf16;
  }

  /// How many threads gain from a walk that reads `reads` elements at each step.
  int members_for(const Walk& walk, Index reads) {
    return team_.members_for(walk.count(), steps_per_task(reads));
  }

  /// Calls visit(member, position, length) for stretches that together cover the walk.
  template <class Visit>
  void for_each_stretch(const Walk& walk, Index reads, const Visit& visit) {
    const int members = members_for(walk, reads);
    const Index each = steps_per_task(reads) * (members == 1 ? kTasksJoinedWhenAlone : 1);
    team_.run(members, ceil_div(walk.count(), each), [&](Member& member, Index task) {
      const PlainArithmetic mode;
      const Index begin = task * each;
      walk.for_each_stretch(
          begin, std::min(begin + each, walk.count()),
          [&](const Walk::Position& at, Index length) { visit(member.number, at, length); });
      if (task > 0) member.progress.stop_after(each * reads);
    });
  }

 private:
  /// A task reads about this many elements: tens of microseconds, the time that a parked worker
  /// takes to wake.
  static constexpr Index kTaskReads = Index{1} << 17;

  /// One thread needs tasks only so that it can be interrupted between them.
  static constexpr Index kTasksJoinedWhenAlone = 64;

  static Index steps_per_task(Index reads) noexcept { return ceil_div(kTaskReads, reads); }

  const kernels::VectorKernels* kernels_;
  Team team_;
};

/// Strided elements reach a kernel through blocks of this many floats on the stack.
inline constexpr Index kStagedFloats = 512;

}  // namespace raggedrnn::detail
