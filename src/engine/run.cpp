#include "engine/run.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

#include "engine/pass.h"
#include "engine/sharing.h"
#include "kernels/tuning.h"
#include "platform/memory.h"
#include "threads/team.h"

namespace raggedrnn::detail {
namespace {

/// How a layer is shared among threads. There is one pass for each direction and group of
/// sequences, and no pass waits for another.
struct LayerPlan {
  int members;  ///< The threads that take part.
  std::vector<Group> groups;
  Index scratch_bytes = 0;  ///< For each member.
  Crew crew{};  ///< With too few passes for the threads, one member takes them, and shares each
                ///< step.
};

/// Threads that share steps wait for each other, so it takes twice as many to beat separate passes.
Crew crew_for(const PackedLayer& layer, Index sequences, Index passes, Index threads, Team& team) {
  const PackedCell& cell = layer.directions.front().cell;
  const Index worth =
      cores_worth(cell.is_dense() ? cell.input : cell.sweeps.front().weights, sequences);
  if (std::min(threads, worth) < 2 * passes) return {};
  const Crew crew = team.crew_of(static_cast<int>(threads));
  return crew.size() >= 2 * passes ? crew : Crew();
}

LayerPlan plan_layer(const PackedLayer& layer, const Schedule& schedule, Team& team) {
  Index work_per_row = 0;
  for (const Direction& each : layer.directions) work_per_row += each.cell.work_per_row;
  const Index directions = std::ssize(layer.directions);
  const Index members =
      team.members_for(schedule.rows(), ceil_div(tuning::kLeastWorkPerThread, work_per_row));
  // The fewest groups for which every thread gets the same number of passes.
  const Index shares = members / std::gcd(members, directions);

  LayerPlan plan{.members = 0, .groups = schedule.split(shares, tuning::kMostGroupSequences)};
  const Index passes = directions * std::ssize(plan.groups);
  plan.crew = crew_for(layer, std::ssize(schedule.sequences()), passes, members, team);
  if (plan.crew.size() > 1) plan.groups = schedule.split(1, tuning::kMostGroupSequences);
  plan.members = plan.crew.size() > 1 ? 1 : static_cast<int>(std::min(members, passes));
  for (const Direction& each : layer.directions) {
    for (const Group group : plan.groups) {
      plan.scratch_bytes = std::max(plan.scratch_bytes, pass_scratch_bytes(each.cell, group));
    }
  }
  return plan;
}

/// A cell's columns of the stack's state, whose memory may be in an array of its own. Each array is
/// [N, the cells' widths together] or [N, cells, width].
template <class Void>
StateColumns<Void> state_columns(const std::optional<BasicView<Void>>& state,
                                 const std::optional<BasicView<Void>>& memory,
                                 const Direction& direction) {
  const auto columns = [&](const BasicView<Void>& array, Index column, Index skipped = 0) {
    const BasicStrided<Void> row = last_axis(array);
    const Index first = (array.rank() == 3 ? direction.number : column) * array.strides()[1];
    return Columns<Void>{row.at(first + skipped * row.stride),
                         {.per_sequence = array.strides()[0]}};
  };
  StateColumns<Void> result;
  if (direction.cell.is_dense()) return result;
  if (state) {
    result.output =
        columns(*state, direction.state_column - (memory ? direction.memory_column : 0));
  }
  if (direction.cell.memory == 0) return result;
  if (memory) {
    result.memory = columns(*memory, direction.memory_column);
  } else if (state) {
    result.memory = columns(*state, direction.state_column, direction.cell.outputs);
  }
  return result;
}

/// What the caller does not give comes from the model's own state, which all sequences share.
StateColumns<const void> initial_columns(const Model& model, const RunOptions& options,
                                         const Direction& direction) {
  StateColumns<const void> columns =
      state_columns(options.initial_state, options.initial_c, direction);
  if (model.initial_state.empty() || direction.cell.is_dense()) return columns;
  const ConstStrided own{&model.initial_state[direction.state_column], DataType::f32};
  if (!columns.output) columns.output = {own, {}};
  if (!columns.memory && direction.cell.memory > 0)
    columns.memory = {own.at(direction.cell.outputs), {}};
  return columns;
}

/// A cell's columns of y, whose last axis may be split into [directions, H].
Columns<void> output_columns(const View& y, const Schedule& schedule, const Direction& direction) {
  const int axis = schedule.padded() ? 2 : 1;
  const bool split = y.rank() == axis + 2;
  const Index first = direction.output_column / (split ? direction.cell.outputs : 1);
  return {last_axis(y).at(first * y.strides()[axis]), schedule.row_map(y.strides())};
}

void zero_padding(const View& y, const Schedule& schedule, const PackedLayer& layer, Team& team) {
  team.run(1, std::ssize(layer.directions), [&](Member& member, Index task) {
    const Direction& direction = layer.directions[task];
    const Columns<void> output = output_columns(y, schedule, direction);
    for (const Sequence& sequence : schedule.sequences()) {
      for (Index step = sequence.length; step < y.shape()[1]; ++step) {
        write_zeros(direction.cell.outputs, output.of(sequence, step));
        if (member.progress.stop_after(direction.cell.outputs)) return;
      }
    }
  });
}

}  // namespace

void run_model(const Model& model, const Schedule& schedule, const ConstView& x, const View& y,
               const RunOptions& options) {
  Team team(options.threads);
  if (schedule.sequences().empty()) return;
  const std::span<const PackedLayer> layers = model.layers();

  std::array<Index, kPortCount> port_bytes{};
  Index team_bytes = 0;
  std::vector<LayerPlan> plans;
  plans.reserve(layers.size());
  for (const PackedLayer& layer : layers) {
    const LayerPlan& plan = plans.emplace_back(plan_layer(layer, schedule, team));
    team_bytes = std::max(team_bytes, plan.members * plan.scratch_bytes);
    if (layer.target == kModelOutput) continue;
    const Index bytes = array_bytes(schedule.rows(), layer.outputs * Index{sizeof(float)});
    port_bytes[layer.target] = std::max(port_bytes[layer.target], bytes);
  }
  const Scratch scratch(team_bytes + port_bytes[kEvenInner] + port_bytes[kOddInner]);

  // What each port holds, once a layer has written it. Inner rows lie end to end.
  std::array<Columns<const void>, kPortCount> ports{
      {{last_axis(x), schedule.row_map(x.strides())}}};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const PackedLayer& layer = layers[i];
    const LayerPlan& plan = plans[i];
    const Index start = team_bytes + (layer.target == kOddInner ? port_bytes[kEvenInner] : 0);
    const Columns<void> inner{{scratch.data() + start, DataType::f32},
                              RowMap::ragged(layer.outputs)};
    const Index directions = std::ssize(layer.directions);

    team.run(plan.members, directions * std::ssize(plan.groups), [&](Member& member, Index task) {
      const Direction& direction = layer.directions[task % directions];
      const Pass pass{
          .cell = &direction.cell,
          .backward = direction.backward,
          .input = ports[layer.source],
          .output = layer.target == kModelOutput
                        ? output_columns(y, schedule, direction)
                        : Columns<void>{inner.first_row.at(direction.output_column), inner.rows},
          .initial = initial_columns(model, options, direction),
          .final = state_columns(options.final_state, options.final_c, direction),
          .crew = plan.crew,
          .addend = layer.addend ? std::optional(ports[*layer.addend]) : std::nullopt,
      };
      run_pass(pass, plan.groups[task / directions],
               scratch.data() + member.number * plan.scratch_bytes, member.progress);
    });
    ports[layer.target] = {{inner.first_row.data, DataType::f32}, inner.rows};
  }
  if (schedule.padded()) zero_padding(y, schedule, layers.back(), team);
}

}  // namespace raggedrnn::detail
