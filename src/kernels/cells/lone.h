// Many steps of one sequence through a small cell, as for audio.
//
// Each step waits for the one before, so its time is the length of one chain of instructions. Here
// the product and the usual formula meet in one loop, and the sums never leave the registers. They
// are added in the order of a tile, so the bits are the same.
#pragma once

#include "kernels/cells/activations.h"
#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

/// Sums of a bias and of some rows of weights, each times one operand. They cover kStrips of a
/// row's kRowStrips.
template <int kStrips, int kRowStrips>
class RowSums {
 public:
  explicit RowSums(const float* bias) : row_(bias) {
    unrolled<kStrips>([&](Index s) { sums_[s] = load(row_ + s * kLanes); });
  }

  void add(float operand) {
    row_ += Index{kRowStrips} * kLanes;
    unrolled<kStrips>(
        [&](Index s) { sums_[s] = fma(splat(operand), load(row_ + s * kLanes), sums_[s]); });
  }

  void write(float* to) const {
    unrolled<kStrips>([&](Index s) { store(to + s * kLanes, sums_[s]); });
  }

 private:
  const float* row_;
  F32 sums_[kStrips];
};

/// Writes the sums of rows of kStrips, as many at a time as the registers hold. add_terms(sums,
/// is_first) adds the operands to each such part.
template <int kStrips, int kDone = 0>
inline void write_row_sums(const float* weights, float* to, auto add_terms) {
  constexpr int kMost = kLoadsFirst ? kRegisters / 2 - 1 : kRegisters - 2;
  constexpr int kCount = (kStrips - kDone) / ((kStrips - kDone + kMost - 1) / kMost);
  RowSums<kCount, kStrips> sums(weights + Index{kDone} * kLanes);
  add_terms(sums, kDone == 0);
  sums.write(to + Index{kDone} * kLanes);
  if constexpr (kDone + kCount < kStrips) {
    write_row_sums<kStrips, kDone + kCount>(weights, to, add_terms);
  }
}

template <class Formula, int kVectors>
class LoneStepper {
 public:
  static constexpr int kStrips = kVectors * Formula::kGates;

  LoneStepper(LoneCell cell, const float* state) : cell_(cell) {
    set_operands(Bundle<kVectors>::of([&](Index i) { return load(state + i * kLanes); }));
  }

  /// also_add(k, h[k]) lets another product of the old state run beside this one.
  void take(const Step& step, auto also_add) {
    alignas(kVectorBytes) float values[kStrips * kLanes];
    write_row_sums<kStrips>(cell_.weights, values, [&](auto& sums, bool is_first) {
      const auto add = [&](int k, float operand) {
        sums.add(operand);
        if (is_first) also_add(k, operand);
      };
      // The first terms come from a register, while the state is on its way through memory.
      add(0, newest_[0]);
      if (step.finishing->units > 1) add(1, newest_[1]);
#pragma GCC unroll(kLoadsFirst ? 1 : 4)
      for (int k = 2; k < step.finishing->units; ++k) add(k, operands_[k]);
    });
    const Block<Formula::kGates> block(step, {0, 1, 0, kStrips}, values);
    const Place<kVectors, false> all{0, 0};
    const auto h = Formula::result(block, all, RarelyLarge{});
    set_operands(h);
    block.target(all).set(h);
    block.write_output(0, 1);
  }

 private:
  void set_operands(Bundle<kVectors> h) {
    if (cell_.rounds_to_bf16) h = Bundle<kVectors>::of([&](int i) { return round_to_bf16(h[i]); });
    unrolled<kVectors>([&](Index i) { store(operands_ + i * kLanes, h[i]); });
    newest_ = h[0];
  }

  LoneCell cell_;
  F32 newest_;
  alignas(kVectorBytes) float operands_[kVectors * kLanes];
};

template <class Formula, int kVectors>
[[gnu::flatten]] void take_lone_steps(const LoneCell& cell, const Step& first, int count) noexcept {
  const Finishing finishing = *first.finishing;
  Step step = first;
  step.finishing = &finishing;
  step.target = step.state;
  LoneStepper<Formula, kVectors> stepper(cell, step.state);
  for (int taken = 0; taken < count; ++taken) {
    stepper.take(step, [](int, float) {});
    step.input_sums += step.input_stride;
    ++step.output.offsets;
  }
}

/// weights[0] + the sum of values[k] * weights[1 + k].
inline float affine(const float* weights, const float* values, int count) {
  F32 sum = splat(weights[0]);
  for (int k = 0; k < count; ++k) sum = fma(splat(values[k]), splat(weights[1 + k]), sum);
  return sum[0];
}

/// The input's product and the head are no part of the chain, and run while it waits. Each head is
/// summed during the next step: before it, that chain of its own would fill the CPU's scheduler.
template <class Formula, int kVectors>
[[gnu::flatten]] void take_lone_model_steps(const LoneModel& given, const float* x, Index x_stride,
                                            float* y, Index y_stride, Index count) noexcept {
  using Stepper = LoneStepper<Formula, kVectors>;
  const LoneModel model = given;
  const Finishing finishing = *model.finishing;
  alignas(kVectorBytes) float input_sums[Stepper::kStrips * kLanes];
  const Index offset = 0;
  const Step step{&finishing,   input_sums,  0, model.state,       0,
                  model.memory, model.state, 0, {nullptr, &offset}};
  Stepper stepper({model.weights, false}, model.state);
  float skipped = 0;
  const auto write = [&](Index t, float head) {
    y[t * y_stride] = model.skip != nullptr ? skipped + head : head;
  };
  for (Index t = 0; t < count; ++t) {
    const float* inputs = x + t * x_stride;
    write_row_sums<Stepper::kStrips>(model.input_weights, input_sums, [&](auto& sums, bool) {
      for (int k = 0; k < model.inputs; ++k) sums.add(inputs[k]);
    });
    F32 head = splat(model.head[0]);
    stepper.take(step,
                 [&](int k, float h) { head = fma(splat(h), splat(model.head[1 + k]), head); });
    if (t > 0) write(t - 1, head[0]);
    if (model.skip != nullptr) skipped = affine(model.skip, inputs, model.inputs);
  }
  if (count > 0) write(count - 1, affine(model.head, model.state, finishing.units));
}

template <class Formula, int kVectors>
constexpr LoneKernels lone_kernels() {
  if constexpr (kLoadsFirst || kVectors * Formula::kGates + 2 <= kRegisters) {
    return {take_lone_steps<Formula, kVectors>, take_lone_model_steps<Formula, kVectors>};
  } else {
    return {};
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
