#include "support.h"

namespace raggedrnn::test {
namespace {

class Cells : public OnEveryIsa {
 protected:
  /// The lengths take the number of live sequences through every tile height.
  void expect_reference_within_buffers(const auto& cell) {
    const std::vector<Index> lengths{3, 10, 0, 1, 7, 2, 9, 4, 6, 5, 8};
    const Index rows = 55, count = std::ssize(lengths);
    const Rnn net({{cell.view()}}, {.isa = GetParam()});
    const Index width = net.output_size(), size = net.state_size();
    const Floats initial = uniform(random_, count * size);
    const Guarded x(uniform(random_, rows * cell.inputs)), y(Floats(rows * width)), state(initial);
    const View states(state.data(), {count, size});
    net.run({x.data(), {rows, cell.inputs}}, Batch::from_lengths(lengths),
            {y.data(), {rows, width}}, {.initial_state = states, .final_state = states});

    for (Index n = 0, row = 0; n < count; ++n) {
      std::vector<double> wanted(initial.begin() + n * size, initial.begin() + (n + 1) * size);
      for (Index step = 0; step < lengths[n]; ++step, ++row) {
        cell.step(x.data() + row * cell.inputs, wanted);
        for (Index j = 0; j < width; ++j) ASSERT_NEAR(y.data()[row * width + j], wanted[j], 1e-5);
      }
      for (Index j = 0; j < size; ++j) ASSERT_NEAR(state.data()[n * size + j], wanted[j], 1e-5);
    }
  }
};
RUN_ON_EVERY_ISA(Cells);

TEST_P(Cells, EveryWidthMatchesTheReferenceWithinItsBuffers) {
  for (Index hidden = 1; hidden <= 50; ++hidden) {
    SCOPED_TRACE(hidden);
    const Index inputs = 1 + hidden % 19;
    expect_reference_within_buffers(RandomLstm(random_, inputs, hidden));
    expect_reference_within_buffers(RandomLstm(random_, inputs, hidden, 51 - hidden));
    expect_reference_within_buffers(RandomElman(random_, inputs, hidden));
  }
}

TEST_P(Cells, AMixedStackStreamsWithTheBitsOfWholeSequences) {
  const Index batch = 3, steps = 20, inputs = 37, width = 21;
  const RandomLstm first(random_, inputs, 67, 18), last(random_, 9, width);
  const RandomElman between(random_, 18, 9);
  Floats x = uniform(random_, batch * steps * inputs);
  for (Index row = 0; row < batch * steps; row += 7) x[row * inputs] = 500;  // Uneven rows.
  for (const Precision precision : kPrecisions) {
    const Rnn net({{first.view()}, {between.view()}, {last.view()}}, {precision, GetParam()});
    Stream stream(net, batch);
    Floats y(batch * steps * width);
    for (Index t = 0; t < steps; ++t) {
      stream.step({&x[t * inputs], {batch, inputs}, {steps * inputs, 1}},
                  {&y[t * width], {batch, width}, {steps * width, 1}});
    }
    EXPECT_EQ(y, output_of(net, x, std::vector(batch, steps), {2}));
  }
}

// With a factor over one half, rounding would hold a state at the least subnormal for good.
TEST_P(Cells, ADecayingStateReachesZero) {
  const Floats zeros(4), factor{0.9F}, keeping{2, 2, 0, 0};
  const auto row = [](const Floats& values, Index n) { return ConstView(values.data(), {1, n}); };
  const Cell cells[] = {
      GruCell{row(zeros, 3), row(zeros, 3), ConstView(keeping.data(), {3}), {}, Reset::after},
      LstmCell{row(zeros, 4), row(zeros, 4), ConstView(keeping.data(), {4})},
      ElmanCell{row(zeros, 1), row(factor, 1)},
  };
  for (const Cell& cell : cells) {
    const Rnn net({{cell}}, {.isa = GetParam()});
    Floats x(2000), state(net.state_size(), 1);
    Stream stream(net);
    stream.set_state({state.data(), {net.state_size()}}, 0);
    stream.process({x.data(), {2000, 1}}, {x.data(), {2000, 1}});
    stream.get_state({state.data(), {net.state_size()}}, 0);
    EXPECT_GT(x[100], 0);
    EXPECT_EQ(state, Floats(state.size())) << cell.index();
  }
}

TEST(Lstm, KeepsCApartFromHOnRequest) {
  std::mt19937 random(1);
  const RandomLstm cell(random, 2, 3, 1);
  const Lstm net({{cell.view(), cell.view()}});
  const Floats x = uniform(random, 8);
  Floats both = uniform(random, 8), y(8), y_apart(8);
  const auto h_of = [](const Floats& s) { return Floats{s[0], s[4]}; };
  const auto c_of = [](const Floats& s) { return Floats{s[1], s[2], s[3], s[5], s[6], s[7]}; };
  Floats h = h_of(both), c = c_of(both);
  const View whole(both.data(), {1, 8}), hs(h.data(), {1, 2}), cs(c.data(), {1, 2, 3});

  net.run({x.data(), {4, 2}}, {}, {y.data(), {4, 2}}, {whole, whole});
  net.run({x.data(), {4, 2}}, {}, {y_apart.data(), {4, 2}}, {hs, hs, {}, cs, cs});
  EXPECT_EQ(y_apart, y);
  EXPECT_EQ(h, h_of(both));
  EXPECT_EQ(c, c_of(both));
  EXPECT_REFUSED(net.run({x.data(), {4, 2}}, {}, {y.data(), {4, 2}}, {whole, {}, {}, cs}),
                 "state: expected shape [1, 2]");
}

TEST(Lstm, RefusesOtherCellsAndBadOptions) {
  std::mt19937 random(1);
  const RandomElman elman(random, 2, 3);
  const RandomLstm lstm(random, 2, 3);
  EXPECT_REFUSED(Lstm({{elman.view()}}), "layer 0");
  LstmCell cell = lstm.view();
  cell.clip = 0;
  EXPECT_REFUSED(Lstm({{cell}}), "layer 0 forward clip");
}

}  // namespace
}  // namespace raggedrnn::test
