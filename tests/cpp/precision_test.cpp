// The low precisions on data whose right result is known with no model of the rounding, so that any
// fault in packing, a scale or a zero code shows on every ISA.
#include <array>
#include <bit>
#include <cmath>

#include "support.h"

namespace raggedrnn::test {
namespace {

using PrecisionTest = OnEveryIsa;
RUN_ON_EVERY_ISA(PrecisionTest);

/// Codes times a power of two that differs from line to line. Each line holds the largest code, and
/// the magnitudes of no pair of neighbours sum to more.
void make_exact(Floats& values, Index lines, Index line_stride, Index step, int exponent) {
  const Index length = std::ssize(values) / lines;
  for (Index line = 0; line < lines; ++line) {
    float previous = 0;
    const Index peak = line % length;
    for (Index i = 0; i < length; ++i) {
      float& value = values[line * line_stride + i * step];
      float code = i == peak ? std::copysign(127.0F, value) : std::round(value * 127);
      if ((i ^ 1) == peak) code = 0;
      if (i % 2 == 1) code = std::clamp(code, std::abs(previous) - 127, 127 - std::abs(previous));
      previous = code;
      value = std::ldexp(code, exponent + static_cast<int>(line % 2));
    }
  }
}

/// Small products would otherwise stay f32.
Rnn all_in(Precision precision, const GruCell& cell, std::string_view isa) {
  return Rnn({{.forward = cell, .input_precision = precision, .recurrent_precision = precision}},
             {precision, isa});
}

TEST_P(PrecisionTest, ExactOperandsGiveTheReferenceInEveryTileShape) {
  for (Index hidden = 1; hidden <= 67; hidden += 3) {
    const auto inputs = static_cast<Index>(1 + random_() % 40);
    const auto rows = static_cast<Index>(1 + random_() % 11);
    RandomCell cell(random_, inputs, hidden, hidden % 2 == 0 ? Reset::before : Reset::after);
    if (cell.reset == Reset::before) std::fill_n(&cell.b[hidden], hidden, 60.0F);  // r * h is h.
    Floats x = uniform(random_, rows * inputs);
    Floats state = uniform(random_, rows * hidden);
    make_exact(cell.w, 3 * hidden, 1, 3 * hidden, -9);
    make_exact(cell.u, 3 * hidden, 1, 3 * hidden, -10);
    // A cell whose U is no longer made of codes takes other kernels on x86 without VNNI.
    if (hidden % 4 < 2) std::ranges::fill(cell.u, 0.0F);
    make_exact(x, rows, inputs, 1, -7);
    make_exact(state, rows, hidden, 1, -6);

    for (const Precision precision : {Precision::bf16, Precision::int8}) {
      SCOPED_TRACE(testing::Message() << rows << " rows, " << inputs << " to " << hidden
                                      << ", precision " << static_cast<int>(precision));
      const Guarded input(x);
      const Guarded y(Floats(rows * hidden));
      all_in(precision, cell.view(), GetParam())
          .run({input.data(), {rows, 1, inputs}}, {}, {y.data(), {rows, 1, hidden}},
               {.initial_state = ConstView(state.data(), {rows, hidden})});
      for (Index row = 0; row < rows; ++row) {
        std::vector<double> h(state.data() + row * hidden, state.data() + (row + 1) * hidden);
        cell.step(&x[row * inputs], h);
        for (Index j = 0; j < hidden; ++j) ASSERT_NEAR(y.data()[row * hidden + j], h[j], 1e-5);
      }
    }
  }
}

// Every two weights sum to 127, which the byte multiply just holds beside the largest operands.
// Two of 127 would saturate it, and are given the codes 64 and 64: the most that any pair can get.
TEST_P(PrecisionTest, Int8SumsOfTheLargestCodesDoNotSaturate) {
  const bool limits_pairs = GetParam() == "avx2" || GetParam() == "avx512";
  for (const Index inputs : {Index{64}, kMaxWidth}) {
    for (const auto [even, odd] : {std::array{127.0F, 0.0F}, {127.0F, 127.0F}}) {
      Floats weights(inputs * 3);
      for (Index k = 0; k < inputs; ++k) weights[3 * k + 2] = k % 2 == 0 ? even : odd;
      const Floats zeros(3), x(inputs, 127);
      const GruCell halved_sum{.input_weights = {weights.data(), {inputs, 3}},
                               .recurrent_weights = {zeros.data(), {1, 3}},
                               .reset = Reset::after,
                               .activation = Activation::relu};
      const float pair = limits_pairs && odd != 0 ? 2 * 128 : even + odd;
      const Rnn net = all_in(Precision::int8, halved_sum, GetParam());
      EXPECT_FLOAT_EQ(output_of(net, x, std::vector<Index>{1})[0],
                      static_cast<float>(inputs * 127) * pair / 4);
    }
  }
}

/// x . w as the state that one step gives a cell of one unit, all of whose gates are open.
float sum_in(Precision precision, const Floats& x, const Floats& w, std::string_view isa) {
  const Index inputs = std::ssize(x);
  Floats weights(inputs * 4);
  for (Index k = 0; k < inputs; ++k) weights[4 * k + 2] = w[k];
  const Floats zeros(4), bias{60, 0, 0, 60};
  const LstmCell cell{.input_weights = {weights.data(), {inputs, 4}},
                      .recurrent_weights = {zeros.data(), {1, 4}},
                      .bias = ConstView(bias.data(), {4}),
                      .activation = Activation::linear};
  const Rnn net({{.forward = cell, .input_precision = precision}}, {.isa = isa});
  return output_of(net, x, std::vector<Index>{1})[0];
}

// Equal values make a sum as large as the two lengths allow, and round all codes the same way.
TEST_P(PrecisionTest, SumsOfEqualValuesNeverWrap) {
  for (const Index inputs :
       {Index{1}, Index{2}, Index{3}, Index{65}, Index{999}, Index{64900}, kMaxWidth}) {
    const auto count = static_cast<double>(inputs);
    const double code = std::min(46000 / std::sqrt(count), 32767.0);
    for (const auto [x, w] :
         {std::array{1.0F, 1.0F}, {-3e-9F, 7e4F}, {-3e30F, -1e-9F}, {3e38F, -1e-7F}}) {
      SCOPED_TRACE(testing::Message() << inputs << " times " << x << " times " << w);
      const auto share = [&, weight = w](Precision precision, float value) {
        return sum_in(precision, Floats(inputs, value), Floats(inputs, weight), GetParam()) /
               (count * value * weight);
      };
      EXPECT_NEAR(share(Precision::int16, x), 1, 1.01 / code);
      EXPECT_NEAR(share(Precision::int8, x / 4), 1, 1.01 / 127);
    }
  }
}

TEST_P(PrecisionTest, Int16IsWithinItsRoundingInEveryTileShape) {
  for (Index hidden = 1; hidden <= 67; hidden += 3) {
    const auto inputs = static_cast<Index>(1 + random_() % 40);
    const std::vector<Index> lengths(1 + random_() % 11, 2);
    const RandomCell cell(random_, inputs, hidden, hidden % 2 == 0 ? Reset::before : Reset::after);
    const Floats x = uniform(random_, 2 * std::ssize(lengths) * inputs);
    const Floats y = output_of(all_in(Precision::int16, cell.view(), GetParam()), x, lengths);
    const Floats exact = output_of(all_in(Precision::f32, cell.view(), GetParam()), x, lengths);
    EXPECT_NE(y, exact);
    for (std::size_t i = 0; i < y.size(); ++i) ASSERT_NEAR(y[i], exact[i], 3e-4) << hidden;
  }
}

TEST_P(PrecisionTest, Bf16RowsStayWithinTheirBuffers) {
  for (Index width = 1; width <= 35; ++width) {
    const RandomCell cell(random_, width, width, Reset::after);
    const Gru gru({{cell.view()}}, {Precision::bf16, GetParam()});
    const Guarded x(std::vector<BFloat16>(2 * width, {0x3F00}));
    const Guarded y(std::vector<BFloat16>(2 * width));
    gru.run({x.data(), {2, width}}, {}, {y.data(), {2, width}});
    const Floats expected = output_of(gru, Floats(2 * width, 0.5F), std::vector<Index>{2});
    for (Index i = 0; i < 2 * width; ++i) {
      const auto widened = std::bit_cast<float>(std::uint32_t{y.data()[i].bits} << 16);
      ASSERT_NEAR(widened, expected[i], std::abs(expected[i]) / 256);
    }
  }
}

}  // namespace
}  // namespace raggedrnn::test
