#include <cmath>

#include "support.h"

namespace raggedrnn::test {
namespace {

using PaddleTest = OnEveryIsa;
RUN_ON_EVERY_ISA(PaddleTest);

/// A reset-before cell with its weights in Paddle's layout, for origin_mode.
struct PaddleCell : RandomCell {
  PaddleCell(std::mt19937& random, Index input_width, Index hidden_width)
      : RandomCell(random, input_width, hidden_width, Reset::before) {
    std::ranges::fill(d, 0.0F);
    for (const bool gates : {true, false}) {
      for (Index i = 0; i < std::ssize(u); ++i) {
        if ((i % (3 * hidden) < 2 * hidden) == gates) blocks.push_back(u[i]);
      }
    }
  }

  paddle::GruWeights weights() const {
    return {{w.data(), {inputs, 3 * hidden}},
            {blocks.data(), {hidden, 3 * hidden}},
            ConstView(b.data(), {1, 3 * hidden})};
  }

  Floats blocks;
};

TEST_P(PaddleTest, F32AndInt8FollowTheReferenceWithinTheirBuffers) {
  const std::vector<Index> lengths{2, 4, 3}, offsets{0, 2, 6, 9};
  for (Index width = 1; width <= 35; width += 2) {
    const PaddleCell cell(random_, width, width);
    const Floats x = uniform(random_, 9 * width);
    const Guarded y(Floats(x.size()));
    paddle::FusionGru(cell.weights(), {.is_reverse = true, .origin_mode = true, .isa = GetParam()})
        .run({x.data(), {9, 1, width}}, offsets, {y.data(), {9, width}});

    const paddle::Quantization grid = paddle::calibrate(x);
    const Guarded codes(std::vector<std::uint8_t>(x.size()));
    const Guarded both_codes(std::vector<std::uint8_t>(2 * x.size()));
    paddle::quantize(x, grid, {codes.data(), x.size()});
    paddle::MultiGru({cell.weights(), cell.weights()},
                     {true, {Precision::int8, false, grid}, GetParam()})
        .run({codes.data(), {9, width}}, offsets, {both_codes.data(), {9, 2 * width}});
    Floats both(2 * x.size());
    paddle::dequantize(both_codes.values(), grid, both);

    const std::vector<double> expected = reference_output(cell, x, lengths, true);
    for (Index i = 0; i < 9 * width; ++i) {
      ASSERT_NEAR(y.data()[i], expected[i], 1e-5);
      ASSERT_NEAR(both[i + (i / width + 1) * width], expected[i], 2 / grid.scale);
    }
  }
}

TEST_P(PaddleTest, Int16IsNoTypeOfPaddles) {
  const PaddleCell cell(random_, 3, 3);
  EXPECT_REFUSED(
      paddle::MultiGru({cell.weights(), cell.weights()}, {true, {Precision::int16}, GetParam()}),
      "data_type: expected f32, bf16 or int8, as Paddle has");
}

// The bias cancels the right sum exactly, and a sum that is off by 1 moves the output by 0.1.
TEST_P(PaddleTest, PairSumsDoNotSaturate) {
  for (const int code : {127, -128}) {
    std::vector<std::int8_t> w(Index{64} * 3, 0);
    for (Index k = 0; k < 64; ++k) w[3 * k + 2] = static_cast<std::int8_t>(code);
    const std::vector<std::int8_t> u(3);
    const Floats bias{0, 0, 0.5F - static_cast<float>(64 * 255 * code) / 4};
    const std::vector<std::uint8_t> x(64, 255);
    std::uint8_t y = 0;
    paddle::FusionGru(
        {{w.data(), {64, 3}}, {u.data(), {1, 3}}, ConstView(bias.data(), {1, 3}), {1.0F / 16}},
        {.mode = {Precision::int8, false, {64, 0}}, .isa = GetParam()})
        .run({x.data(), {1, 64}}, std::vector<Index>{0, 1}, {&y, {1, 1}});
    EXPECT_EQ(y, std::lround(64 * std::tanh(0.5) / 2));
  }
}

}  // namespace
}  // namespace raggedrnn::test
