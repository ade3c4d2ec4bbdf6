// What only C++ can show of the small operators: memory bounds, the thread's floating-point mode,
// and views that Python would never form. Their values are tested from Python.
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <cstring>
#include <numeric>

#include "platform/float_mode.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

using Halves = std::vector<BFloat16>;

BFloat16 narrow(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t nearest = (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16;
  return {static_cast<std::uint16_t>(std::isnan(value) ? (bits >> 16) | 0x40 : nearest)};
}

float widen(BFloat16 value) { return std::bit_cast<float>(std::uint32_t{value.bits} << 16); }

Halves narrowed(const Floats& values) {
  Halves result(values.size());
  std::ranges::transform(values, result.begin(), narrow);
  return result;
}

Floats widened(const Halves& values) {
  Floats result(values.size());
  std::ranges::transform(values, result.begin(), widen);
  return result;
}

/// Past the longest unrolled step of any kernel, twice.
constexpr Index kLongestTail = 135;

class Ops : public OnEveryIsa {
 protected:
  /// Values that both types hold exactly.
  Floats exact(Index count) { return widened(narrowed(uniform(random_, count))); }

  OpOptions options_{.isa = GetParam()};
};
RUN_ON_EVERY_ISA(Ops);

TEST_P(Ops, CastStaysWithinItsBuffers) {
  for (Index n = 1; n <= kLongestTail; ++n) {
    const Guarded x(uniform(random_, n));
    const Guarded half{Halves(n)};
    const Guarded back{Floats(n)};
    cast({x.data(), {n}}, {half.data(), {n}}, options_);
    cast({half.data(), {n}}, {back.data(), {n}}, options_);
    ASSERT_EQ(half.values(), narrowed(x.values())) << n;
    ASSERT_EQ(back.values(), widened(half.values())) << n;
  }
}

TEST_P(Ops, AddStaysWithinItsBuffers) {
  for (Index n = 1; n <= kLongestTail; ++n) {
    const Floats a = exact(n);
    const Floats b = exact(n);
    Floats expected(n);
    std::ranges::transform(a, b, expected.begin(), std::plus());
    const auto sum_of = [&]<class T>(const std::vector<T>& first, const std::vector<T>& second) {
      const Guarded x(first);
      const Guarded y(second);
      add_n(std::array{ConstView(x.data(), {n}), ConstView(y.data(), {n})}, {y.data(), {n}},
            options_);
      return y.values();
    };
    ASSERT_EQ(sum_of(a, b), expected) << n;
    ASSERT_EQ(sum_of(narrowed(a), narrowed(b)), narrowed(expected)) << n;
  }
}

TEST_P(Ops, LayerNormStaysWithinItsBuffers) {
  for (Index n = 1; n <= kLongestTail; ++n) {
    Floats values = exact(2 * n);
    // The last row, beside the guard, is by turns ordinary and too large for squares in f32.
    for (Index k = n; k < 2 * n; ++k) values[k] *= n % 2 == 0 ? 1 : 0x1p100F;
    const Guarded scale(exact(n));
    const Guarded bias(narrowed(exact(n)));
    const Guarded mean{Floats(2)};
    const Guarded variance{Floats(2)};
    const auto normalized = [&]<class T>(const std::vector<T>& input) {
      const Guarded x(input);
      const Guarded y(input);
      layer_norm({x.data(), {2, n}}, {y.data(), {2, n}},
                 {.scale = ConstView(scale.data(), {n}),
                  .bias = ConstView(bias.data(), {n}),
                  .mean = View(mean.data(), {2}),
                  .variance = View(variance.data(), {2}),
                  .isa = GetParam()});
      return y.values();
    };
    const Floats y = normalized(values);
    ASSERT_EQ(normalized(narrowed(values)), narrowed(y)) << n;
    for (Index row = 0; row < 2; ++row) {
      const std::span x(&values[row * n], n);
      const double center = std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(n);
      double spread = 1e-5;
      for (const float value : x) spread += std::pow(value - center, 2) / static_cast<double>(n);
      for (Index k = 0; k < n; ++k) {
        const double unit = (x[k] - center) / std::sqrt(spread);
        ASSERT_NEAR(y[row * n + k], unit * scale.data()[k] + widen(bias.data()[k]), 1e-6) << n;
      }
    }
  }
}

TEST_P(Ops, StatisticsTakeAnyStrides) {
  Floats x = {0, 2, 10, 14, 20, 26, 30, 38};
  Floats y(8);
  for (const Dims& strides : {Dims{4, 2, 1}, Dims{1, 2, 4}}) {
    Floats both(8);
    layer_norm({x.data(), {2, 2, 2}}, {y.data(), {2, 2, 2}, strides},
               {.mean = View(both.data(), {2, 2}, {2, 4}),
                .variance = View(&both[7], {2, 2}, {-4, -2}),
                .isa = GetParam()});
    EXPECT_EQ(both, (Floats{1, 16, 23, 9, 12, 4, 34, 1}));
  }
}

TEST_P(Ops, TheThreadsFloatModeIsIgnoredAndRestored) {
  const Index n = 100;
  Floats x = uniform(random_, 2 * n);
  for (Index k = 0; k < n; ++k) x[k] *= 1e-40F;
  const Floats other = uniform(random_, 2 * n, 1e-39F);
  const auto results = [&] {
    Floats y(4 * n);
    const ConstView rows(x.data(), {2, n});
    add_n(std::array{rows, rows, ConstView(other.data(), {2, n})}, {y.data(), {2, n}}, options_);
    layer_norm(rows, {&y[2 * n], {2, n}}, {.epsilon = 1e-320, .isa = GetParam()});
    return y;
  };
  const Floats expected = results();
  EXPECT_EQ(expected[0], x[0] + x[0] + other[0]);

  Floats got;
  {
    const detail::FlushSubnormals flushing;
    std::fesetround(FE_UPWARD);
    got = results();
    const volatile float one = 1;
    EXPECT_EQ(one + 1e-30F > 1, !kIsWasm);
    std::fesetround(FE_TONEAREST);
  }
  EXPECT_EQ(got, expected);
}

struct CountingExecutor : Executor {
  void run(int count, const std::function<void(int)>& task) override {
    tasks += count;
    for (int i = count - 1; i >= 0; --i) task(i);
  }
  int tasks = 0;
};

TEST(OpThreads, OnlyLargeCallsAreShared) {
  for (const Index rows : {32, 2000}) {
    Floats x(rows * 256, 1);
    Halves half(x.size());
    const View view(x.data(), {rows, 256});
    CountingExecutor executor;
    const Threads threads{3, &executor};
    add_n(std::array<ConstView, 2>{view, view}, view, {.threads = threads});
    cast(view, {half.data(), {rows, 256}}, {.threads = threads});
    layer_norm(view, view, {.threads = threads});
    EXPECT_EQ(executor.tasks, rows == 32 ? 0 : 9);
    EXPECT_EQ(half, Halves(x.size(), narrow(2)));
    EXPECT_EQ(x, Floats(x.size(), 0));
  }
}

TEST(OpErrors, NameTheArgumentAndWriteNothing) {
  Floats memory(32, 7);
  const View x(memory.data(), {2, 4});
  const View y(&memory[8], {2, 4});
  const View pair(&memory[16], {2});
  const View half(&memory[24], DataType::bf16, {2, 4}, {4, 1});
  const View huge(memory.data(), {Index{1} << 32, Index{1} << 32});
  const auto add = [](std::initializer_list<ConstView> xs, const View& out) { add_n(xs, out); };

  EXPECT_REFUSED(cast(huge, huge), "x: shape [4294967296, 4294967296]");
  EXPECT_REFUSED(layer_norm(huge, huge), "too large to address");
  EXPECT_REFUSED(add({x, huge}, y), "xs[1]: shape");
  EXPECT_REFUSED(cast(x, pair), "out: expected shape [2, 4], got [2]");
  EXPECT_REFUSED(cast(x, View(&memory[8], {2, 4}, {0, 1})), "out: its elements overlap");
  EXPECT_REFUSED(cast(x, y, {.threads = {-1}}), "threads: expected");
  EXPECT_REFUSED(add({}, y), "xs: expected at least one");
  EXPECT_REFUSED(add({x}, half), "out: expected elements of f32, got bf16");
  EXPECT_REFUSED(add({x}, pair), "out: expected shape [2, 4]");
  EXPECT_REFUSED(layer_norm(x, half), "out: expected elements of f32, got bf16");
  EXPECT_REFUSED(layer_norm(x, pair), "out: expected shape [2, 4]");
  EXPECT_REFUSED(layer_norm(x, y, {.axis = 2}), "axis: expected -2 to 1, got 2");
  EXPECT_REFUSED(layer_norm(x, y, {.axis = -3}), "axis: expected -2 to 1, got -3");
  EXPECT_REFUSED(layer_norm(x, y, {.mean = half}), "mean: expected elements of f32");
  EXPECT_REFUSED(layer_norm(x, y, {.axis = 0, .mean = pair}), "mean: expected shape []");
  EXPECT_REFUSED(layer_norm(x, y, {.mean = View(memory.data(), {2})}), "mean: overlaps x");
  EXPECT_REFUSED(layer_norm(x, y, {.variance = View(&memory[8], {2})}), "variance: overlaps out");
  EXPECT_REFUSED(layer_norm(x, y, {.bias = ConstView(&memory[16], {4}), .mean = pair}),
                 "mean: overlaps bias");
  EXPECT_REFUSED(layer_norm(x, y, {.mean = pair, .variance = pair}), "variance: overlaps mean");
  EXPECT_EQ(memory, Floats(32, 7));
}

// These two are slow, and the second needs 4 GiB. Run them with --gtest_also_run_disabled_tests.

TEST(OpsAtScale, DISABLED_CastOfEveryFloat) {
  constexpr Index kChunk = 1 << 14;
  const std::vector<std::string_view> names = isas();
  Floats x(kChunk);
  Halves y(kChunk);
  for (Index first = 0; first < Index{1} << 32; first += kChunk) {
    for (Index i = 0; i < kChunk; ++i)
      x[i] = std::bit_cast<float>(static_cast<std::uint32_t>(first + i));
    const Halves expected = narrowed(x);
    for (const std::string_view isa : names) {
      std::memset(y.data(), expected[0].bits == 0 ? 0xFF : 0, kChunk * sizeof(BFloat16));
      cast({x.data(), {kChunk}}, {y.data(), {kChunk}}, {.isa = isa});
      ASSERT_EQ(std::memcmp(y.data(), expected.data(), kChunk * sizeof(BFloat16)), 0)
          << isa << ", from bits " << first;
    }
  }
}

TEST(OpsAtScale, DISABLED_MoreElementsThan32BitsIndex) {
  constexpr Index kCount = (Index{1} << 31) + 17;
  constexpr Index kWidth = 5;
  static_assert(kCount % kWidth == 0);
  const Floats row = {-2, -1, 0, 1, 2};
  Halves y(kCount);
  const View flat(y.data(), {kCount});
  const View rows(y.data(), {kCount / kWidth, kWidth});
  const auto every_row_is = [&](float step) {
    const Halves expected = narrowed({-2 * step, -step, 0, step, 2 * step});
    for (Index i = 0; i < kCount; i += kWidth) {
      if (!std::equal(expected.begin(), expected.end(), &y[i])) return false;
    }
    return true;
  };
  cast({row.data(), rows.shape(), {0, 1}}, rows);
  EXPECT_TRUE(every_row_is(1));
  add_n(std::array<ConstView, 2>{flat, flat}, flat, {.threads = {1}});
  EXPECT_TRUE(every_row_is(2));
  layer_norm(flat, flat, {.epsilon = 8});  // The variance is 8 too.
  EXPECT_TRUE(every_row_is(0.5F));
  layer_norm(rows, rows, {.epsilon = 3.5});  // The variance is 0.5.
  EXPECT_TRUE(every_row_is(0.25F));
}

}  // namespace
}  // namespace raggedrnn::test
