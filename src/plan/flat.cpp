#include "plan/flat.h"

#include <algorithm>

#include "threads/team.h"

namespace raggedrnn::detail::plan {
namespace {

/// Calls visit(part, its elements) for parts that lie end to end in a row.
template <class Parts, class Void, class Visit>
void for_each_part(const Parts& parts, BasicStrided<Void> row, Visit visit) {
  Index offset = 0;
  for (const auto& part : parts) {
    visit(part, part.size > 0 ? row.at(offset * row.stride) : row);
    offset += part.size;
  }
}

void read_states(const Plan& plan, ConstStrided row, float* states) {
  for_each_part(plan.states, row,
                [&](const StatePart& part, ConstStrided from) { read_state(part, from, states); });
}

void write_states(const Plan& plan, const float* states, Strided row) {
  for_each_part(plan.states, row,
                [&](const StatePart& part, Strided to) { write_state(part, states, to); });
}

}  // namespace

Arrays FlatArrays::of(const ConstView& x, const RowMap& x_rows, const View& y,
                      const RowMap& y_rows) noexcept {
  auto input = inputs_.begin();
  auto output = outputs_.begin();
  for_each_part(plan_->inputs, last_axis(x),
                [&](const Part&, ConstStrided first) { *input++ = {first, x_rows}; });
  for_each_part(plan_->outputs, last_axis(y),
                [&](const Part&, Strided first) { *output++ = {first, y_rows}; });
  return {inputs_, outputs_};
}

void FlatStream::step(const ConstView& x, const View& y) {
  runner_.advance(arrays_.of(x, {x.strides()[0]}, y, {y.strides()[0]}), nullptr, runner_.slots(),
                  1);
}

void FlatStream::process(const ConstView& x, const View& y) {
  advance(x, y, nullptr, runner_.slots());
}

void FlatStream::process(const ConstView& x, const View& y, std::span<const Index> slots) {
  advance(x, y, slots.data(), std::ssize(slots));
}

void FlatStream::advance(const ConstView& x, const View& y, const Index* chosen, Index count) {
  const int axis = x.rank() - 2;
  const Index frames = x.shape()[axis];
  if (count == 0 || frames == 0) return;  // The arrays may then be null.
  const auto rows_of = [&](const Dims& strides) {
    return RowMap{.per_sequence = strides[0], .per_step = strides[axis]};
  };
  runner_.advance(arrays_.of(x, rows_of(x.strides()), y, rows_of(y.strides())), chosen, count,
                  frames);
}

void FlatStream::get_state(Index slot, Strided to) noexcept {
  write_states(runner_.plan(), runner_.states(slot), to);
}

void FlatStream::set_state(Index slot, ConstStrided from) noexcept {
  read_states(runner_.plan(), from, runner_.states(slot));
}

void run_batch(const Plan& plan, const Schedule& schedule, const ConstView& x, const View& y,
               const RunOptions& options) {
  Team team(options.threads);
  const Group sequences = schedule.sequences();
  if (sequences.empty()) return;
  const Index shares = team.members_for(schedule.rows(), plan.frames_per_thread());
  const std::vector<Group> groups = schedule.split(shares, plan.cohort_slots);
  std::vector<Cohort> cohorts;
  while (std::ssize(cohorts) < std::min<Index>(shares, std::ssize(groups))) {
    cohorts.emplace_back(plan, std::min<Index>(plan.cohort_slots, std::ssize(sequences)));
  }
  FlatArrays flat(plan);
  const RowMap y_rows = schedule.row_map(y.strides());
  const Arrays arrays =
      schedule.rows() > 0 ? flat.of(x, schedule.row_map(x.strides()), y, y_rows) : Arrays{};
  const auto row_of = [](const auto& states, const Sequence& sequence) {
    return last_axis(states).at(sequence.index * states.strides()[0]);
  };

  team.run(static_cast<int>(cohorts.size()), std::ssize(groups), [&](Member& member, Index task) {
    Cohort& cohort = cohorts[member.number];
    for (Index m = 0; const Sequence& sequence : groups[task]) {
      float* const states = cohort.states(m++);
      std::fill_n(states, plan.state_floats, 0.0F);
      if (options.initial_state)
        read_states(plan, row_of(*options.initial_state, sequence), states);
    }
    cohort.advance(groups[task], arrays, member.progress);
    for (Index m = 0; const Sequence& sequence : groups[task]) {
      const float* const states = cohort.states(m++);
      if (options.final_state) write_states(plan, states, row_of(*options.final_state, sequence));
      for (Index step = sequence.length; schedule.padded() && step < y.shape()[1]; ++step) {
        write_zeros(y.shape()[2], last_axis(y).at(y_rows(sequence, step)));
      }
    }
  });
}

}  // namespace raggedrnn::detail::plan
