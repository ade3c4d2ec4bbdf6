// A slot's bits depend on neither the slots that advance with it nor the threads.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/plan.h"
#include "random_graphs.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

class Slots : public OnEveryIsa {
 protected:
  /// Advances random subsets of these sizes, beside a stream of one slot.
  void expect_as_alone(const auto& model, Index batch, const std::vector<Index>& counts,
                       int threads) {
    const Index inputs = model.input_size(), outputs = model.output_size();
    const Dims all_states{batch, model.state_size()};
    Floats states = uniform(random_, batch * model.state_size());
    Stream stream(model, batch, {threads});
    Stream alone(model);
    stream.set_state({states.data(), all_states});
    std::vector<Index> slots(batch);
    std::iota(slots.begin(), slots.end(), 0);
    for (const Index count : counts) {
      std::ranges::shuffle(slots, random_);
      const Index steps = 1 + count % 2;
      const Floats x = uniform(random_, count * steps * inputs);
      Floats y(count * steps * outputs), wanted = y;
      const auto chosen = std::span(slots).first(count);
      if (steps == 1) {
        stream.step({x.data(), {count, inputs}}, {y.data(), {count, outputs}}, chosen);
      } else {
        stream.process({x.data(), {count, steps, inputs}}, {y.data(), {count, steps, outputs}},
                       chosen);
      }
      for (Index i = 0; i < count; ++i) {
        const View state(&states[slots[i] * model.state_size()], {model.state_size()});
        alone.set_state(state, 0);
        alone.process({&x[i * steps * inputs], {steps, inputs}},
                      {&wanted[i * steps * outputs], {steps, outputs}});
        alone.get_state(state, 0);
      }
      ASSERT_EQ(y, wanted) << count;
    }
    Floats last(states.size());
    stream.get_state({last.data(), all_states});
    EXPECT_EQ(last, states);
  }

  Program heavy(Precision precision = Precision::f32) {
    const detail::graph::Graph graph = heavy_graph(random_);
    EXPECT_GT(detail::plan::Plan(graph, precision, GetParam()).cohort_slots, 1);
    return load_program(file_of(graph), {precision, GetParam()});
  }
};
RUN_ON_EVERY_ISA(Slots);

TEST_P(Slots, OfAProgramInCohortsOfEverySize) {
  expect_as_alone(heavy(), 30, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14}, 1);
  for (const Precision precision : {Precision::bf16, Precision::int8, Precision::int16}) {
    expect_as_alone(heavy(precision), 12, {2, 5, 12}, 1);
  }
}

TEST_P(Slots, OfAProgramOnThreads) { expect_as_alone(heavy(), 28, {1, 7, 28}, 3); }

TEST_P(Slots, AreSharedAmongAnExecutorsThreads) {
  struct Counting : Executor {
    void run(int count, const std::function<void(int)>& task) override {
      most = std::max(most, count);
      while (count-- > 0) task(count);
    }
    int most = 0;
  } executor;
  const Program program = heavy();
  Stream stream(program, 12, {3, &executor});
  Floats x(12 * program.input_size()), y(12 * program.output_size());
  stream.step({x.data(), {12, program.input_size()}}, {y.data(), {12, program.output_size()}});
  EXPECT_EQ(executor.most, 3);
}

TEST_P(Slots, OfAStackOfLayers) {
  const RandomLstm first(random_, 5, 40, 0);
  const RandomCell second(random_, 40, 9, Reset::before);
  const Floats head = uniform(random_, 18);
  for (const Precision precision : {Precision::f32, Precision::int8}) {
    const Rnn net({{first.view()}, {second.view()}, {Dense{{head.data(), {9, 2}}}}},
                  {precision, GetParam()});
    expect_as_alone(net, 70, {0, 1, 2, 3, 32, 33, 70}, 1);
    expect_as_alone(net, 1, {1, 0, 1}, 1);
  }
}

TEST_P(Slots, ANaNStaysInItsOwn) {
  const Program program = heavy();
  const Index inputs = program.input_size(), outputs = program.output_size();
  Floats x = uniform(random_, 5 * inputs), y(5 * outputs);
  x[2 * inputs] = NAN;
  Stream(program, 5).step({x.data(), {5, inputs}}, {y.data(), {5, outputs}});
  for (Index i = 0; i < std::ssize(y); ++i) EXPECT_EQ(std::isnan(y[i]), i / outputs == 2);
}

TEST_P(Slots, ABadListChangesNothing) {
  const Program program = heavy();
  Stream stream(program, 3);
  const Floats x = uniform(random_, 2 * program.input_size());
  Floats y(2 * program.output_size()), state(3 * program.state_size(), 1);
  const auto step = [&](const std::vector<Index>& slots) {
    stream.step({x.data(), {2, program.input_size()}}, {y.data(), {2, program.output_size()}},
                slots);
  };
  EXPECT_REFUSED(step({1, 1}), "got 1 twice");
  EXPECT_REFUSED(step({0, 3}), "slots: expected 0 to 2, got 3");
  EXPECT_REFUSED(step({-1, 0}), "got -1");
  EXPECT_REFUSED(step({1}), "x: expected shape [1, 210]");
  stream.get_state({state.data(), {3, program.state_size()}});
  EXPECT_EQ(state, Floats(state.size()));
  EXPECT_EQ(y, Floats(y.size()));
  step({1, 0});
}

TEST_P(Slots, AProgramRunsRaggedAndPaddedBatchesAsItsStreamsDo) {
  const Program program = heavy();
  const Index inputs = program.input_size(), outputs = program.output_size();
  const std::vector<Index> lengths{2, 0, 3, 1, 3};
  const Floats x = uniform(random_, 15 * inputs),
               first = uniform(random_, 5 * program.state_size());
  Floats y(15 * outputs, 1), states = first, wanted(y.size()), wanted_states = first;
  const View all_states(states.data(), {5, program.state_size()});
  program.run({x.data(), {5, 3, inputs}}, Batch::from_lengths(lengths), {y.data(), {5, 3, outputs}},
              {all_states, all_states, {2}});
  Stream stream(program);
  for (Index n = 0; n < 5; ++n) {
    const View state(&wanted_states[n * program.state_size()], {program.state_size()});
    stream.set_state(state, 0);
    stream.process({&x[3 * n * inputs], {lengths[n], inputs}},
                   {&wanted[3 * n * outputs], {lengths[n], outputs}});
    stream.get_state(state, 0);
  }
  EXPECT_EQ(y, wanted);
  EXPECT_EQ(states, wanted_states);
  EXPECT_REFUSED(program.run({x.data(), {1, inputs}}, {}, {y.data(), {1, 3}}),
                 "output: expected shape");
}

}  // namespace
}  // namespace raggedrnn::test
