// A plan as C and C++ see it: a frame's inputs are one row, and so are its outputs and its states.
// Arguments are valid, as Program and Stream describe them.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/runner.h"

namespace raggedrnn::detail::plan {

/// Finds each of a plan's parts in such rows.
class FlatArrays {
 public:
  explicit FlatArrays(const Plan& plan)
      : plan_(&plan), inputs_(plan.inputs.size()), outputs_(plan.outputs.size()) {}

  /// The result lasts until the next call.
  Arrays of(const ConstView& x, const RowMap& x_rows, const View& y, const RowMap& y_rows) noexcept;

 private:
  const Plan* plan_;
  std::vector<Frames<const void>> inputs_;
  std::vector<Frames<void>> outputs_;
};

/// Its members are those of a LayerStream.
class FlatStream {
 public:
  FlatStream(std::shared_ptr<const Plan> plan, Index batch, const Threads& threads)
      : runner_(std::move(plan), batch, threads), arrays_(runner_.plan()) {}

  void step(const ConstView& x, const View& y);
  void process(const ConstView& x, const View& y);
  void process(const ConstView& x, const View& y, std::span<const Index> slots);

  void get_state(Index slot, Strided to) noexcept;
  void set_state(Index slot, ConstStrided from) noexcept;
  void reset(Index slot) noexcept { runner_.reset(slot); }

 private:
  void advance(const ConstView& x, const View& y, const Index* chosen, Index count);

  Runner runner_;
  FlatArrays arrays_;
};

void run_batch(const Plan& plan, const Schedule& schedule, const ConstView& x, const View& y,
               const RunOptions& options);

}  // namespace raggedrnn::detail::plan
