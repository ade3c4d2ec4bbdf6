// One sequence, or one stream, whose steps are shared among threads.
#include <thread>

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
  for (const Precision precision : {Precision::f32, Precision::bf16, Precision::int8}) {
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

TEST_F(SharedSteps, AStreamGoesOnAfterAFork) {
  Stream stream(model(), 1, {2});
  const Floats expected = run(stream);
  expect_in_a_forked_child([&] { return run(stream) == expected; });
}

}  // namespace
}  // namespace raggedrnn::test
