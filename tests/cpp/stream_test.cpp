#include "support.h"

namespace raggedrnn::test {
namespace {

using StreamTest = OnEveryIsa;
RUN_ON_EVERY_ISA(StreamTest);

TEST_P(StreamTest, StepsGiveTheBitsOfWholeSequences) {
  const Index batch = 3, steps = 40, inputs = 7, hidden = 106;
  const RandomCell first(random_, inputs, 67, Reset::before, Activation::relu);
  const RandomCell second(random_, 67, hidden, Reset::after);
  const Floats x = uniform(random_, batch * steps * inputs, 4);
  for (const Precision precision : kPrecisions) {
    const Gru gru({{first.view()}, {second.view()}}, {precision, GetParam()});
    Stream stream(gru, batch);
    Floats y(batch * steps * hidden);
    for (Index t = 0; t < steps; ++t) {
      stream.step({&x[t * inputs], {batch, inputs}, {steps * inputs, 1}},
                  {&y[t * hidden], {batch, hidden}, {steps * hidden, 1}});
    }
    EXPECT_EQ(y, output_of(gru, x, std::vector(batch, steps), {2}));
  }
}

// More slots than one block of the product holds, and weights large enough to be fetched ahead.
TEST_P(StreamTest, ManySlotsOfAWideCellMatchTheReference) {
  const Index batch = 67, hidden = 212;
  const RandomCell cell(random_, 1, hidden, Reset::after);
  const Floats x = uniform(random_, batch), state = uniform(random_, batch * hidden);
  const Guarded y(Floats(batch * hidden));
  Stream stream(Gru({{cell.view()}}, {.isa = GetParam()}), batch);
  stream.set_state({state.data(), {batch, hidden}});
  stream.step({x.data(), {batch, 1}}, {y.data(), {batch, hidden}});
  for (const Index slot : {0, 33, 34, 66}) {
    std::vector<double> h(state.data() + slot * hidden, state.data() + (slot + 1) * hidden);
    cell.step(&x[slot], h);
    for (Index j = 0; j < hidden; ++j) ASSERT_NEAR(y.data()[slot * hidden + j], h[j], 1e-5);
  }
}

TEST(Stream, OutlivesItsGruAndMovesASlotsState) {
  std::mt19937 random(1);
  const RandomCell cell(random, 2, 3, Reset::after);
  Stream stream(Gru({{cell.view()}}), 2);
  const Floats x{1, 2, 3, 4};
  Floats y(6), one(3), all(6);
  stream.step({x.data(), {2, 2}}, {y.data(), {2, 3}});
  stream.get_state({one.data(), {3}}, 1);
  stream.set_state({one.data(), {3}}, 0);
  stream.reset(1);
  stream.get_state({all.data(), {2, 3}});
  EXPECT_EQ(all, (Floats{y[3], y[4], y[5], 0, 0, 0}));
  EXPECT_REFUSED(stream.reset(2), "slot: expected 0 to 1, got 2");
}

}  // namespace
}  // namespace raggedrnn::test
