#include <cfenv>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "support.h"

namespace raggedrnn::test {
namespace {

using GruTest = OnEveryIsa;
RUN_ON_EVERY_ISA(GruTest);

TEST(Isas, AnEmulatedCpuGetsTheTableThatSuitsIt) {
  const char* expected = std::getenv("RAGGEDRNN_TEST_BEST_ISA");
  if (expected != nullptr) {
    EXPECT_EQ(isas().front(), expected);
  }
  EXPECT_EQ(isas().back(), kIsWasm ? "wasm" : "portable");
}

// The lengths take the number of live sequences from 10 down to 1, through every tile height.
TEST_P(GruTest, EveryWidthMatchesTheReferenceWithinItsBuffers) {
  const std::vector<Index> lengths{3, 10, 0, 1, 7, 2, 9, 4, 6, 5, 8};
  const Index rows = 55;
  for (Index hidden = 1; hidden <= 67; ++hidden) {
    for (const Index inputs : {1, 3, 17}) {
      SCOPED_TRACE(testing::Message() << inputs << " to " << hidden);
      const RandomCell cell(random_, inputs, hidden,
                            random_() % 2 == 0 ? Reset::before : Reset::after,
                            random_() % 4 == 0 ? Activation::relu : Activation::tanh);
      const bool backward = random_() % 2 == 0;
      const Gru gru({backward ? Layer{.backward = cell.view()} : Layer{.forward = cell.view()}},
                    {.isa = GetParam()});
      const Guarded x(uniform(random_, rows * inputs));
      const Guarded y(Floats(rows * hidden));
      const Guarded state(Floats(lengths.size() * hidden));
      const View states(state.data(), {std::ssize(lengths), hidden});
      gru.run({x.data(), {rows, inputs}}, Batch::from_lengths(lengths), {y.data(), {rows, hidden}},
              {.initial_state = states, .final_state = states});

      const std::vector<double> expected = reference_output(cell, x.values(), lengths, backward);
      for (Index i = 0; i < rows * hidden; ++i) ASSERT_NEAR(y.data()[i], expected[i], 1e-5);
    }
  }
}

TEST_P(GruTest, StridesExpressTimeMajorDataWithADirectionAxis) {
  const Index n = 3, s = 5, c = 4, h = 19;
  const RandomCell forward(random_, c, h, Reset::after);
  const RandomCell backward(random_, c, h, Reset::after);
  const Gru gru({{forward.view(), backward.view()}}, {.isa = GetParam()});
  const std::vector<Index> lengths{2, 5, 0};
  const Floats x = uniform(random_, s * n * c);
  const ConstView time_major(x.data(), {n, s, c}, {c, n * c, 1});

  Floats y(n * s * 2 * h), state(n * 2 * h);
  gru.run(time_major, Batch::from_lengths(lengths), {y.data(), {n, s, 2 * h}},
          {.final_state = View(state.data(), {n, 2 * h})});
  Floats y_sdnh(y.size(), 7), state_dnh(state.size(), 7);
  gru.run(time_major, Batch::from_lengths(lengths),
          {y_sdnh.data(), {n, s, 2, h}, {h, 2 * n * h, n * h, 1}},
          {.final_state = View(state_dnh.data(), {n, 2, h}, {h, n * h, 1})});

  for (Index i = 0; i < std::ssize(y); ++i) {
    const Index unit = i % h, direction = i / h % 2, step = i / (2 * h) % s, seq = i / (2 * h * s);
    ASSERT_EQ(y_sdnh[((step * 2 + direction) * n + seq) * h + unit], y[i]);
    ASSERT_EQ(state_dnh[(direction * n + seq) * h + unit], state[(seq * 2 + direction) * h + unit]);
  }
}

TEST_P(GruTest, PackedRowsAreTheRaggedRowsInAnotherOrder) {
  const RandomCell first(random_, 1, 5, Reset::after);
  const RandomCell second(random_, 10, 1, Reset::before);
  const Gru gru({{first.view(), first.view()}, {.backward = second.view()}}, {.isa = GetParam()});
  const auto packed = [](const Floats& r) { return Floats{r[0], r[3], r[5], r[1], r[4], r[2]}; };
  const Floats ragged = uniform(random_, 6);
  const Floats x = packed(ragged);
  Floats y(6);
  const auto run = [&](const std::vector<Index>& sizes) {
    gru.run({x.data(), {6, 1}}, Batch::from_batch_sizes(sizes), {y.data(), {6, 1}});
  };
  run({3, 2, 1});
  EXPECT_EQ(y, packed(output_of(gru, ragged, std::vector<Index>{3, 2, 1})));
  EXPECT_REFUSED(run({2, 3, 1}), "batch_sizes[1]: expected 1 to 2");
  EXPECT_REFUSED(run({3, 2}), "batch_sizes: expected a sum of 6");
}

TEST_P(GruTest, FlushesSubnormalsAndRestoresTheCallersMode) {
  const Floats zeros(3);
  const GruCell halving{{zeros.data(), {1, 3}}, {zeros.data(), {1, 3}}, {}, {}, Reset::after};
  const float x = 0;
  const float smallest_normal = std::numeric_limits<float>::min();
  float y = 1;
  std::fesetround(FE_UPWARD);
  Gru({{halving}}, {.isa = GetParam()})
      .run({&x, {1, 1}}, {}, {&y, {1, 1}}, {.initial_state = ConstView(&smallest_normal, {1, 1})});
  const volatile float one = 1;
  const volatile float rounded_up = one + 1e-20F;
  const volatile float subnormal = one * smallest_normal / 2;
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(y, 0);
  EXPECT_EQ(rounded_up > 1, !kIsWasm);
  EXPECT_GT(subnormal, 0);
}

TEST(GruErrors, NameTheArgumentAndWriteNothing) {
  std::mt19937 random(1);
  const RandomCell cell(random, 3, 2, Reset::before);
  GruCell no_reset = cell.view();
  no_reset.reset = {};
  EXPECT_REFUSED(Gru({{no_reset}}), "layer 0 forward reset");

  const Gru gru({{cell.view()}});
  Floats memory(64, 7);
  const View x(memory.data(), {4, 3});
  const View y(&memory[12], {4, 2});
  const auto state_at = [&](int first) { return View(&memory[first], {1, 2}); };
  EXPECT_REFUSED(gru.run({static_cast<float*>(nullptr), {4, 3}}, {}, y), "x: expected data");
  EXPECT_REFUSED(gru.run({memory.data(), {-4, 3}}, {}, y), "x: expected no negative size");
  EXPECT_REFUSED(gru.run({memory.data(), {Index{1} << 62, 4, 3}}, {}, y), "too large");
  EXPECT_REFUSED(gru.run({memory.data(), {4, 3}, {3}}, {}, y), "x: expected a stride for each");
  EXPECT_REFUSED(gru.run(x, {}, {&memory[12], {3, 2}}), "output: expected shape [4, 2]");
  EXPECT_REFUSED(gru.run(x, {}, {&memory[11], {4, 2}}), "output: overlaps x");
  EXPECT_REFUSED(gru.run(x, {}, y, {.final_state = state_at(19)}), "overlaps the output");
  EXPECT_REFUSED(gru.run(x, {}, y, {.final_state = state_at(0)}), "final state: overlaps x");
  EXPECT_REFUSED(gru.run(x, {}, y, {state_at(30), state_at(31)}), "final state: overlaps state");
  EXPECT_REFUSED(gru.run(x, {}, y, {.threads = {-1}}),
                 "threads: expected 1 to 1024, or 0 for the default, got -1");
  EXPECT_EQ(memory, Floats(64, 7));
}

}  // namespace
}  // namespace raggedrnn::test
