// Plans beside the float64 interpreter of their graphs. A new runner's arena is full of NaN.
#include <cmath>
#include <limits>
#include <numbers>

#include "graph_reference.h"
#include "plan/blocks.h"
#include "plan/runner.h"
#include "support.h"

namespace raggedrnn::test {
namespace {

namespace graph = detail::graph;
namespace plan = detail::plan;

class Programs : public OnEveryIsa {
 protected:
  static plan::Runner runner_of(const graph::Graph& graph, Precision precision = Precision::f32,
                                Index slots = 1) {
    return {std::make_shared<plan::Plan>(graph, precision, GetParam()), slots};
  }

  /// For a plan with one input and one output.
  static Floats advance(plan::Runner& runner, const Floats& x, Index frames = 1) {
    Floats y(runner.slots() * frames * runner.plan().outputs[0].size);
    runner.advance(std::array{x.data()}, std::array{y.data()}, frames);
    return y;
  }

  /// The worst over some frames' outputs and states, as a share of the largest magnitude or of 1.
  double error_of(const graph::Graph& graph, Precision precision) {
    plan::Runner runner = runner_of(graph, precision);
    const std::vector<plan::StatePart>& states = runner.plan().states;
    std::vector<Floats> given{{}};
    for (const plan::StatePart& state : states) {
      given.push_back(uniform(random_, state.size));
      runner.set_state(0, state, given.back().data());
    }
    double worst = 0;
    for (int frame = 0; frame < 3; ++frame) {
      given[0] = uniform(random_, runner.plan().inputs[0].size);
      std::vector<Doubles> inputs;
      inputs.reserve(given.size());
      for (const Floats& each : given) inputs.emplace_back(each.begin(), each.end());
      given[0] = advance(runner, given[0]);
      for (std::size_t i = 0; i < states.size(); ++i)
        runner.get_state(0, states[i], given[i + 1].data());
      const std::vector<Doubles> wanted = interpret(graph, inputs);
      for (std::size_t i = 0; i < wanted.size(); ++i) {
        double largest = 1;
        for (const double value : wanted[i]) largest = std::max(largest, std::abs(value));
        for (std::size_t j = 0; j < wanted[i].size(); ++j) {
          const double error = std::abs(given[i][j] - wanted[i][j]) / largest;
          worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
        }
      }
    }
    return worst;
  }

  /// A function of each operand's values, which lie end to end.
  static Floats apply(const graph::Function& function, const Floats& operands) {
    graph::Graph graph;
    const auto size = static_cast<Index>(operands.size() / function.operands);
    graph.add_input("x", {std::ssize(operands)});
    std::vector<graph::Elements> lists;
    for (Index first = 0; first < std::ssize(operands); first += size) {
      lists.push_back(graph::consecutive(static_cast<graph::Element>(first), size));
    }
    graph.add_output("y", {size},
                     graph::consecutive(graph.add(graph::Map{&function}, lists, 0), size));
    plan::Runner runner = runner_of(graph);
    return advance(runner, operands);
  }
};
RUN_ON_EVERY_ISA(Programs);

TEST_P(Programs, RandomGraphsMatchTheirInterpretation) {
  for (int number = 0; number < 150; ++number) {
    EXPECT_LT(error_of(random_graph(random_), Precision::f32), 5e-5) << number;
  }
}

TEST_P(Programs, LargeProductsTakeTheLowPrecisions) {
  for (const auto& [precision, bound] :
       {std::pair(Precision::bf16, 0.02), {Precision::int8, 0.06}}) {
    double worst = 0;
    for (int number = 0; number < 12; ++number)
      worst = std::max(worst, error_of(random_graph(random_, true), precision));
    EXPECT_LT(worst, bound);
    EXPECT_EQ(worst > 2e-4, GetParam() != "portable");
  }
}

TEST_P(Programs, BitsDependOnNeitherSlotsNorCalls) {
  constexpr Index kSlots = 3;
  constexpr Index kFrames = 4;
  for (int number = 0; number < 10; ++number) {
    const graph::Graph graph = random_graph(random_, number == 0);
    plan::Runner together = runner_of(graph, Precision::int8, kSlots);
    plan::Runner alone = runner_of(graph, Precision::int8);
    const Index size = alone.plan().inputs[0].size;
    const Floats x = uniform(random_, kSlots * kFrames * size);
    Floats wanted;
    for (Index row = 0; row < kSlots * kFrames; ++row) {
      if (row % kFrames == 0) alone.reset(0);
      std::ranges::copy(advance(alone, {x.begin() + row * size, x.begin() + (row + 1) * size}),
                        std::back_inserter(wanted));
    }
    EXPECT_EQ(advance(together, x, kFrames), wanted);
  }
}

TEST_P(Programs, FunctionsAreRightOverTheWholeRange) {
  using Limits = std::numeric_limits<float>;
  Floats edges{0,
               0.5F,
               1,
               2,
               2.5F,
               3,
               88.5F,
               89,
               1e-30F,
               16777215,
               1e30F,
               3e38F,
               Limits::infinity(),
               Limits::quiet_NaN()};
  Floats many = edges;
  for (int i = 1; i < 3000; ++i) {
    const auto n = static_cast<float>(i);
    many.insert(many.end(), {n / 250, std::exp(n / 20 - 75), n * std::numbers::pi_v<float>});
  }
  for (Floats* values : {&edges, &many}) {
    for (const float value : Floats(*values)) values->push_back(-value);
  }
  for (const graph::Function& function : graph::kFunctions) {
    Floats operands = function.operands == 1 ? many : Floats();
    for (std::size_t n = 0; n < function.operands && function.operands > 1; ++n) {
      for (std::size_t i = 0; i < edges.size() * edges.size(); ++i)
        operands.push_back(edges[n == 0 ? i / edges.size() : (i + n) % edges.size()]);
    }
    const Floats y = apply(function, operands);
    for (std::size_t i = 0; i < y.size(); ++i) {
      const double b = operands[(y.size() + i) % operands.size()];
      const double exact =
          function_value(function.name, operands[i], b, operands[operands.size() - y.size() + i]);
      const double wanted =
          std::abs(exact) > Limits::max() * (1 + 0x1p-25) ? exact * HUGE_VAL : exact;
      // The sigmoid stops at e^-80, and the exponentials' error grows with their argument.
      const bool grows = function.name == "power" || function.name == "sigmoid";
      const double bound = 4e-7 * std::abs(wanted) *
                               (grows ? 1 + std::abs(std::log(std::abs(wanted) + 1e-300)) : 1) +
                           2e-35;
      const bool is_right = std::isnan(wanted)   ? std::isnan(y[i])
                            : std::isinf(wanted) ? y[i] == wanted
                                                 : std::abs(y[i] - wanted) <= bound;
      EXPECT_TRUE(is_right) << function.name << " of " << operands[i] << ", " << b << ": " << y[i]
                            << " for " << wanted;
    }
  }
}

TEST(Graphs, RefuseWhatDoesNotFit) {
  graph::Graph graph;
  const graph::Elements x = graph::consecutive(graph.add_input("x", {2, 3}), 6);
  const graph::Map add{&graph::function_named("add")};
  EXPECT_REFUSED(graph::function_named("floor"), "no function 'floor'");
  EXPECT_REFUSED(graph.add(add, {x}, 0), "expected 2 operands, got 1");
  EXPECT_REFUSED(graph.add(add, {x, {0}}, 0), "a list of 6 elements, got 1");
  EXPECT_REFUSED(graph.add(add, {{6}, {0}}, 0), "6 is used before it is made");
  EXPECT_REFUSED(graph.add(add, {{0}, {-2}}, 0), "-2 is used before it is made");
  EXPECT_REFUSED(graph.add(graph::Reduce{graph::Reduction::sum, 4}, {x}, 0), "4 elements, got 6");
  EXPECT_REFUSED(graph.add(graph::Product{2, 1, 3, 0}, {x, {}}, 0), "at least 1, got 0");
  EXPECT_THROW(graph.add(graph::Product{1 << 20, 1 << 20, Index{1} << 62, 1}, {x, x}, 0),
               std::length_error);
  graph.add_output("y", {3, 2}, x);
  EXPECT_REFUSED(graph.add_state({0, 0}), "of one shape");
  EXPECT_TRUE(graph.operations().empty());
}

TEST(Blocks, NeverOverlapAndAreReused) {
  std::mt19937 random(1);
  plan::Blocks blocks;
  std::vector<plan::Block> live;
  for (int i = 0; i < 2000; ++i) {
    const plan::Block block = blocks.take(static_cast<Index>(random() % 500));
    for (const plan::Block& other : live) {
      ASSERT_TRUE(block.first >= other.first + other.size ||
                  other.first >= block.first + block.size);
    }
    live.push_back(block);
    if (live.size() < 10) continue;
    std::swap(live[random() % 10], live.back());
    blocks.give_back(live.back());
    live.pop_back();
  }
  EXPECT_LT(blocks.end(), 20 * 500);
}

}  // namespace
}  // namespace raggedrnn::test
