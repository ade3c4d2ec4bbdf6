#include "plan/runner.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <numeric>
#include <utility>

#include "platform/float_mode.h"
#include "threads/interruption.h"

namespace raggedrnn::detail::plan {

Runner::Runner(std::shared_ptr<const Plan> plan, Index slots)
    : plan_(std::move(plan)),
      slots_(slots),
      memory_(array_bytes(std::ssize(plan_->constants) + plan_->arena_floats, sizeof(float))),
      arena_(std::ranges::copy(plan_->constants, reinterpret_cast<float*>(memory_.data())).out),
      stored_(array_bytes(slots > 1 ? slots : 0, plan_->state_floats * Index{sizeof(float)})) {
  // This keeps page faults out of the first frame, and shows any step that reads what none wrote.
  std::fill_n(arena_, plan_->arena_floats, std::numeric_limits<float>::quiet_NaN());
  std::fill_n(stored_.data(), stored_.size(), std::byte{0});
  reset(resident_);
}

float* Runner::stored_states(Index slot) const noexcept {
  return reinterpret_cast<float*>(stored_.data()) + slot * plan_->state_floats;
}

void Runner::make_resident(Index slot) noexcept {
  if (slot == resident_) return;
  std::copy_n(arena_, plan_->state_floats, stored_states(std::exchange(resident_, slot)));
  std::copy_n(stored_states(slot), plan_->state_floats, arena_);
}

void Runner::advance(std::span<const float* const> inputs, std::span<float* const> outputs,
                     Index frames) {
  const FlushSubnormals flush;
  Interruption interruption;
  Progress progress(interruption);
  for (Index row = 0; row < slots_ * frames; ++row) {
    if (row > 0 && progress.stop_after(plan_->work + 1)) throw Interrupted();
    make_resident(row / frames);
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const DensePart& part = plan_->inputs[i];
      std::copy_n(inputs[i] + row * part.size, part.size, arena_ + part.address);
    }
    float* const arena = arena_;
    for (const Step& step : plan_->steps) step.run(step.job, arena);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const DensePart& part = plan_->outputs[i];
      std::copy_n(arena_ + part.address, part.size, outputs[i] + row * part.size);
    }
  }
}

void Runner::get_state(Index slot, const StatePart& state, float* to) const noexcept {
  const float* states = states_of(slot);
  for (const kernels::Address address : state.addresses) *to++ = states[address];
}

void Runner::set_state(Index slot, const StatePart& state, const float* from) noexcept {
  float* states = states_of(slot);
  for (const kernels::Address address : state.addresses) states[address] = *from++;
}

void Runner::reset(Index slot) noexcept { std::fill_n(states_of(slot), plan_->state_floats, 0.0F); }

std::vector<double> Runner::profile(Index frames) {
  using Clock = std::chrono::steady_clock;
  const FlushSubnormals flush;
  std::vector<Step> steps = plan_->steps;
  steps.push_back({[](const void*, float*) noexcept {}, nullptr});  // Measures the clock itself.
  std::vector<Clock::duration> times(frames * steps.size());
  for (Index frame = 0; frame < frames; ++frame) {
    Clock::time_point last = Clock::now();
    for (std::size_t i = 0; i < steps.size(); ++i) {
      steps[i].run(steps[i].job, arena_);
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

}  // namespace raggedrnn::detail::plan
