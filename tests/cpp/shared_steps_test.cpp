// One sequence, or one stream, whose steps are shared among threads.
#include <thread>
#include <utility>

#include "support.h"

namespace raggedrnn::test {
namespace {

/// Gives each task a thread of its own, however few CPUs there are.
struct ThreadEach : Executor {
  void run(int count, const std::function<void(int)>& task) override {
    most = std::max(most, count);
    std::vector<std::thread> threads(count);
    for (int i = 0; i < count; ++i) threads[i] = std::thread(task, i);
    for (std::thread& thread : threads) thread.join();
  }
  int most = 0;
};

class SharedSteps : public testing::Test {
 protected:
  static constexpr Index kSteps = 6, kInputs = 700, kOutputs = 650;

  Floats run(const Rnn& net, const Threads& threads) const {
    return output_of(net, x_, std::vector{kSteps}, threads);
  }

  Floats run(Stream& stream) const {
    Floats y(kSteps * kOutputs);
    stream.reset();
    for (Index t = 0; t < kSteps; ++t) {
      stream.step({&x_[t * kInputs], {1, kInputs}}, {&y[t * kOutputs], {1, kOutputs}});
    }
    return y;
  }

  Rnn model(Precision precision = Precision::f32) const {
    return Rnn({{first_.view()}, {second_.view()}}, {precision});
  }

  std::mt19937 random_{1};
  RandomLstm first_{random_, kInputs, 801, 520};
  RandomCell second_{random_, 520, kOutputs, Reset::before};
  Floats x_ = uniform(random_, kSteps* kInputs);
};

// A thread that sharing has slowed down works alone for a while, so each case has a new one.
TEST_F(SharedSteps, AnyCountGivesTheSameBits) {
  for (const Precision precision : kPrecisions) {
    const Rnn net = model(precision);
    const Floats expected = run(net, {1});
    for (const int count : {2, 3, 8}) {
      std::thread([&] {
        Stream pooled(net, 1, {count});
        EXPECT_EQ(run(pooled), expected);
      }).join();
      std::thread([&] { EXPECT_EQ(run(net, {count}), expected); }).join();
      std::thread([&] {
        ThreadEach executor;
        Stream hosted(net, 1, {count, &executor});
        EXPECT_EQ(run(hosted), expected);
        EXPECT_EQ(run(net, {count, &executor}), expected);
        EXPECT_EQ(executor.most, count);
      }).join();
    }
  }
}

/// Throws at its first job, once the tasks have run or before any has.
struct FailingOnce : Executor {
  explicit FailingOnce(bool after_tasks) : runs_first(after_tasks) {}

  void run(int count, const std::function<void(int)>& task) override {
    for (int i = 0; i < count && (has_failed || runs_first); ++i) task(i);
    if (!std::exchange(has_failed, true)) throw std::runtime_error("no threads today");
  }
  bool runs_first;
  bool has_failed = false;
};

// The recurrent weights are large enough for a step to begin early, and too small to be shared. So
// the executor throws in the input's product, with half of the recurrent one done.
TEST(AFailedExecutor, LeavesNothingBehindInAStreamOrAModel) {
  constexpr Index kInputs = 1024, kUnits = 64;
  std::mt19937 random(1);
  const RandomCell cell(random, kInputs, kUnits, Reset::after);
  const Gru gru({{cell.view()}});
  const Floats x = uniform(random, 2 * kInputs), state = uniform(random, kUnits), zeros(kUnits);
  const Floats expected = output_of(gru, x, std::vector<Index>{2}, {1});
  const std::function<void(Stream&)> recoveries[] = {
      [](Stream& stream) { stream.reset(); }, [](Stream& stream) { stream.reset(0); },
      [&](Stream& stream) { stream.set_state({zeros.data(), {1, kUnits}}); }};
  for (const auto& recover : recoveries) {
    for (const bool runs_first : {false, true}) {
      std::thread([&] {
        FailingOnce executor(runs_first);
        Stream stream(gru, 1, {2, &executor});
        stream.set_state({state.data(), {1, kUnits}});
        Floats y(2 * kUnits);
        EXPECT_THROW(stream.step({x.data(), {1, kInputs}}, {y.data(), {1, kUnits}}),
                     std::runtime_error);
        recover(stream);
        stream.process({x.data(), {2, kInputs}}, {y.data(), {2, kUnits}});
        EXPECT_EQ(y, expected);
      }).join();
    }
  }

  const Floats many = uniform(random, 64 * kInputs);
  const std::vector<Index> lengths(8, 8);
  FailingOnce executor(false);
  EXPECT_THROW(output_of(gru, many, lengths, {2, &executor}), std::runtime_error);
  EXPECT_EQ(output_of(gru, many, lengths, {2, &executor}), output_of(gru, many, lengths, {1}));
}

TEST_F(SharedSteps, AStreamGoesOnAfterAFork) {
  Stream stream(model(), 1, {2});
  const Floats expected = run(stream);
  expect_in_a_forked_child([&] { return run(stream) == expected; });
}

}  // namespace
}  // namespace raggedrnn::test
