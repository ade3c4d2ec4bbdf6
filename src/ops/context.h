// Where one call of a small operator runs: its kernels and its threads.
#pragma once

#include <algorithm>
#include <string_view>

#include "kernels/tuning.h"
#include "ops/walk.h"
#include "platform/float_mode.h"
#include "platform/isa.h"
#include "platform/memory.h"
#include "threads/team.h"
#include "views/checks.h"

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
    return team_.members_for(walk.count(), ceil_div(kLeastSharedReads, reads));
  }

  /// Calls visit(member, position, length) for stretches that together cover the walk.
  template <class Visit>
  void for_each_stretch(const Walk& walk, Index reads, const Visit& visit) {
    const int members = members_for(walk, reads);
    const auto visit_steps = [&](int member, Index begin, Index end) {
      const PlainArithmetic mode;
      walk.for_each_stretch(
          begin, std::min(end, walk.count()),
          [&](const Walk::Position& at, Index length) { visit(member, at, length); });
    };
    if (members > 1 && walk.count() < members * steps_per_task(reads)) {
      // Work this short gains only from threads that are awake, which a crew finds out.
      const Crew crew = team_.crew_of(members);
      const int pieces = crew.pieces_for(members);
      const auto visit_piece = [&, each = ceil_div(walk.count(), pieces)](int piece) {
        if (piece * each < walk.count()) visit_steps(piece, piece * each, (piece + 1) * each);
      };
      return pieces == 1 ? visit_piece(0) : crew.share(pieces, std::cref(visit_piece));
    }
    const Index each = steps_per_task(reads) * (members == 1 ? kTasksJoinedWhenAlone : 1);
    team_.run(members, ceil_div(walk.count(), each), [&](Member& member, Index task) {
      visit_steps(member.number, task * each, (task + 1) * each);
      if (task > 0) member.progress.stop_after(each * reads);
    });
  }

 private:
  /// A task reads about this many elements: tens of microseconds, the time that a parked worker
  /// takes to wake.
  static constexpr Index kTaskReads = Index{1} << 17;

  /// Some microseconds, a few times the cost of a fork and join.
  static constexpr Index kLeastSharedReads = Index{1} << 15;

  /// One thread needs tasks only so that it can be interrupted between them.
  static constexpr Index kTasksJoinedWhenAlone = 64;

  static Index steps_per_task(Index reads) noexcept { return ceil_div(kTaskReads, reads); }

  const kernels::VectorKernels* kernels_;
  Team team_;
};

/// Whether to write a dense output around the caches. In place, it has been read into them anyway.
inline bool bypasses_caches(const ConstView& out, Index read_bytes_each, bool in_place) {
  const Index least_count =
      ceil_div(tuning::kBytesBeyondEveryCache, read_bytes_each + size_of(out.type()));
  return !in_place && element_count(out.shape()) >= least_count;
}

/// Strided elements reach a kernel through blocks of this many floats on the stack.
inline constexpr Index kStagedFloats = 512;

}  // namespace raggedrnn::detail
