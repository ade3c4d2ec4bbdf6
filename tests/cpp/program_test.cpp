// Plans beside the float64 interpreter of their graphs. Each goes through a file, and a new
// stream's arena is full of NaN.
#include <cmath>
#include <limits>
#include <numbers>

#include "graph_reference.h"
#include "plan/blocks.h"
#include "random_graphs.h"
#include "support.h"
#include "views/errors.h"

namespace raggedrnn::test {
namespace {

namespace graph = detail::graph;
namespace plan = detail::plan;

class Programs : public OnEveryIsa {
 protected:
  static Program program_of(const graph::Graph& graph, Precision precision = Precision::f32) {
    return load_program(file_of(graph), {precision, GetParam()});
  }

  static Floats step(Stream& stream, const Floats& x, Index outputs) {
    Floats y(outputs);
    stream.step({x.data(), {1, std::ssize(x)}}, {y.data(), {1, outputs}});
    return y;
  }

  /// The worst over some frames' outputs and states, as a share of the largest magnitude or of 1.
  double error_of(const graph::Graph& graph, Precision precision) {
    const Program program = program_of(graph, precision);
    Stream stream(program);
    Floats state = uniform(random_, program.state_size());
    stream.set_state({state.data(), {program.state_size()}}, 0);
    const auto with_states = [&](const Floats& first) {
      std::vector<Doubles> parts{{first.begin(), first.end()}};
      for (const FramePart& part : program.states()) {
        parts.emplace_back(state.begin() + part.offset, state.begin() + part.offset + part.size);
      }
      return parts;
    };
    double worst = 0;
    for (int frame = 0; frame < 3; ++frame) {
      const Floats x = uniform(random_, program.input_size());
      const std::vector<Doubles> inputs = with_states(x);
      const Floats y = step(stream, x, program.output_size());
      stream.get_state({state.data(), {program.state_size()}}, 0);
      const std::vector<Doubles> given = with_states(y);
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
    Stream stream(program_of(graph));
    return step(stream, operands, size);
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

TEST_P(Programs, Int16IsCloseToF32) {
  for (int number = 0; number < 12; ++number) {
    EXPECT_LT(error_of(random_graph(random_, true), Precision::int16), 1e-3);
  }
}

TEST_P(Programs, BitsDependOnNeitherSlotsNorCalls) {
  constexpr Index kFrames = 2;
  for (int number = 0; number < 36; ++number) {
    const bool is_large = number % 3 == 0;
    const auto precision = static_cast<Precision>(number % 12 / 3);
    const Program program = program_of(random_graph(random_, is_large), precision);
    const Index slots = is_large ? 3 : 2 + number % 13;
    const Index inputs = program.input_size(), outputs = program.output_size();
    const Floats x = uniform(random_, slots * kFrames * inputs);
    Stream alone(program);
    Floats wanted;
    for (Index row = 0; row < slots * kFrames; ++row) {
      if (row % kFrames == 0) alone.reset();
      const Floats frame(x.begin() + row * inputs, x.begin() + (row + 1) * inputs);
      std::ranges::copy(step(alone, frame, outputs), std::back_inserter(wanted));
    }
    Floats y(wanted.size());
    Stream(program, slots)
        .process({x.data(), {slots, kFrames, inputs}}, {y.data(), {slots, kFrames, outputs}});
    EXPECT_EQ(y, wanted) << number;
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

TEST_P(Programs, ASubnormalHasTheLogarithmOfZero) {
  const auto& log = *std::ranges::find(graph::kFunctions, "log", &graph::Function::name);
  EXPECT_EQ(apply(log, {1e-40F, -1e-40F}), Floats(2, -HUGE_VALF));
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
               detail::LimitError);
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
