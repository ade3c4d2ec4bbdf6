#include "plan/cohort.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <utility>

#include "platform/float_mode.h"

namespace raggedrnn::detail::plan {

Cohort::Cohort(const Plan& plan, Index size)
    : plan_(&plan),
      size_(size),
      stride_(float_stride(std::ssize(plan.constants) + plan.arena_floats)),
      memory_(array_bytes(size * stride_, sizeof(float))),
      first_(reinterpret_cast<float*>(memory_.data()) + plan.constants.size()) {
  for (Index member = 0; member < size; ++member) {
    offsets_[member] = member * stride_;
    std::ranges::copy(plan.constants, states(member) - plan.constants.size());
    // This keeps page faults out of the first frame, and shows any step that reads what none wrote.
    std::fill_n(states(member), plan.arena_floats, std::numeric_limits<float>::quiet_NaN());
    std::fill_n(states(member), plan.state_floats, 0.0F);
  }
}

void Cohort::advance(Group sequences, const Arrays& arrays, Progress& progress,
                     const float* upcoming) noexcept {
  const FlushSubnormals flush;
  const kernels::VectorKernels& kernels = *plan_->isa->table.vector;
  auto members = static_cast<int>(sequences.size());
  for (Index frame = 0;; ++frame) {
    while (members > 0 && sequences[members - 1].length == frame) --members;
    if (members == 0) return;
    for (std::size_t i = 0; i < arrays.inputs.size(); ++i) {
      const auto& [first, rows] = arrays.inputs[i];
      const DensePart& part = plan_->inputs[i];
      for (int m = 0; m < members && part.size > 0; ++m) {
        read_floats(kernels, first.at(rows(sequences[m], frame)), part.size,
                    states(m) + part.address);
      }
    }
    if (upcoming != nullptr && members == 1 && frame + 1 == sequences[0].length) {
      take_steps_and_fetch(upcoming);
    } else {
      take_steps(members);
    }
    for (std::size_t i = 0; i < arrays.outputs.size(); ++i) {
      const auto& [first, rows] = arrays.outputs[i];
      const DensePart& part = plan_->outputs[i];
      for (int m = 0; m < members && part.size > 0; ++m) {
        write_floats(kernels, states(m) + part.address, part.size,
                     first.at(rows(sequences[m], frame)));
      }
    }
    if (progress.stop_after(members * plan_->work)) return;
  }
}

void Cohort::take_steps(int members) const noexcept {
  if (members == 1) {
    float* const arena = first_;
    for (const Step& step : plan_->steps) step.run(step.job, arena);
    return;
  }
  const auto is_joint = [&](const Step& step) {
    return step.run_jointly != nullptr && members > step.rows;
  };
  for (auto next = plan_->steps.begin(); next != plan_->steps.end();) {
    // A member takes all the steps up to the next joint one while its values are in L1.
    const auto joint = std::find_if(next, plan_->steps.end(), is_joint);
    for (int m = 0; m < members; ++m) {
      for (const Step& step : std::span(next, joint)) step.run(step.job, states(m));
    }
    for (next = joint; next != plan_->steps.end() && is_joint(*next); ++next) {
      next->run_jointly(next->job, {first_, stride_, offsets_.data(), members});
    }
  }
}

/// A few lines before each step, since a core can wait for only so many at once.
void Cohort::take_steps_and_fetch(const float* upcoming) const noexcept {
  const Index each = ceil_div(plan_->state_floats, std::ssize(plan_->steps) + 1);
  Index fetched = 0;
  for (Index due = 0; const Step& step : plan_->steps) {
    due = std::min(due + each, plan_->state_floats);
    for (; fetched < due; fetched += kFloatsPerLine) __builtin_prefetch(upcoming + fetched, 0, 2);
    step.run(step.job, first_);
  }
}

std::vector<double> Cohort::profile(Index frames) {
  using Clock = std::chrono::steady_clock;
  const FlushSubnormals flush;
  std::vector<Step> steps = plan_->steps;
  steps.push_back({[](const void*, float*) noexcept {}, nullptr});  // Measures the clock itself.
  std::vector<Clock::duration> times(frames * steps.size());
  for (Index frame = 0; frame < frames; ++frame) {
    Clock::time_point last = Clock::now();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i].run(steps[i].job, first_);
      const Clock::time_point now = Clock::now();
      times[frame * steps.size() + i] = now - std::exchange(last, now);
    }
  }
  // The mean of the middle half, since a clock may tick too slowly for a median.
  std::vector<double> seconds;
  for (std::size_t i = 0; i < steps.size(); ++i) {
    std::vector<double> own(frames);
    for (Index frame = 0; frame < frames; ++frame) {
      own[frame] = std::chrono::duration<double>(times[frame * steps.size() + i]).count();
    }
    std::ranges::sort(own);
    const Index quarter = frames / 4;
    seconds.push_back(std::reduce(own.begin() + quarter, own.end() - quarter) /
                      static_cast<double>(frames - 2 * quarter));
  }
  const double clock = seconds.back();
  seconds.pop_back();
  for (double& each : seconds) each = std::max(each - clock, 0.0);
  return seconds;
}

void read_state(const StatePart& state, ConstStrided from, float* states) noexcept {
  const auto* values = static_cast<const float*>(from.data);
  for (Index i = 0; i < state.size; ++i) states[state.addresses[i]] = values[i * from.stride];
}

void write_state(const StatePart& state, const float* states, Strided to) noexcept {
  auto* values = static_cast<float*>(to.data);
  for (Index i = 0; i < state.size; ++i) values[i * to.stride] = states[state.addresses[i]];
}

}  // namespace raggedrnn::detail::plan
