#include "random_graphs.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "file/body.h"
#include "graph_reference.h"
#include "reference.h"

namespace raggedrnn::test {
namespace {

namespace graph = detail::graph;
using graph::Element;
using graph::Elements;

class RandomGraph {
 public:
  RandomGraph(std::mt19937& random, bool is_large) : random_(random), is_large_(is_large) {
    add_input("x", size() * size());
    const Index states = upto(4) - 1;
    for (Index i = 0; i < states; ++i) add_input("state" + std::to_string(i), size() * upto(5));
    for (Index left = 3 + upto(12); left > 0; --left) grow();
    Elements y = values_.back();
    std::ranges::copy(some(size()), std::back_inserter(y));
    result.add_output("y", {std::ssize(y)}, y);
    for (Index i = 1; i <= states; ++i) {
      Elements next = values_[i];  // A cache, or anything at all.
      const Index fresh = upto(2) == 1 ? std::ssize(next) : upto(std::ssize(next));
      next.erase(next.begin(), next.begin() + fresh);
      std::ranges::copy(some(fresh), std::back_inserter(next));
      result.add_output("next" + std::to_string(i), {std::ssize(next)}, next);
      result.add_state({static_cast<std::size_t>(i), static_cast<std::size_t>(i)});
    }
  }

  graph::Graph result;

 private:
  Index upto(Index most) { return 1 + static_cast<Index>(random_() % most); }
  Index size() {
    return std::to_array<Index>({1, 2, 3, 4, 5, 8, 9, 12, 16, 17, 24, 33})[upto(12) - 1];
  }

  void add_input(const std::string& name, Index count) {
    values_.push_back(graph::consecutive(result.add_input(name, {count}), count));
  }

  Elements constants(Index count, Index period, float bound = 1) {
    const Element first = result.add_constants(uniform(random_, period, bound));
    Elements elements;
    for (Index i = 0; i < count; ++i) elements.push_back(static_cast<Element>(first - i % period));
    return elements;
  }

  /// Runs of earlier values, with strides, repeats and padding.
  Elements some(Index count) {
    Elements elements;
    while (std::ssize(elements) < count) {
      const Elements& from = upto(2) == 1 ? values_.back() : values_[upto(std::ssize(values_)) - 1];
      const Index stride = upto(2) == 1 ? 1 : size();
      const Index repeats = upto(5) == 1 ? size() : 1;
      const Index first = upto(2) == 1 ? 0 : upto(std::ssize(from));
      for (Index i = 0, run = upto(2) == 1 ? count : size(); i < run; ++i) {
        elements.push_back(from[(first + i / repeats * stride) % std::ssize(from)]);
      }
      if (upto(3) == 1)
        elements.resize(elements.size() + size(), upto(2) == 1 ? graph::kZero : constants(1, 1)[0]);
    }
    elements.resize(count);
    return elements;
  }

  Elements add(graph::Kind kind, std::vector<Elements> operands) {
    const Element first = result.add(std::move(kind), std::move(operands), 0);
    return graph::consecutive(first, result.size() - first);
  }

  Elements map(std::string_view name, std::vector<Elements> operands) {
    return add(graph::Map{&graph::function_named(name)}, std::move(operands));
  }

  Elements weights(Index count, Index depth) {
    if (upto(5) == 1)
      return map("multiply", {some(count), constants(count, 1, 1.0F / static_cast<float>(depth))});
    Elements elements = constants(count, count, 1 / std::sqrt(static_cast<float>(depth)));
    if (upto(3) == 1) std::fill_n(elements.begin(), upto(count) / 2, graph::kZero);
    return elements;
  }

  /// With constants for each column, which the planner folds.
  Elements finished(Elements y, Index columns) {
    for (const char* name : {"multiply", "add", "subtract", "prelu"}) {
      if (upto(2) == 1) y = map(name, {y, constants(std::ssize(y), columns)});
    }
    return upto(3) == 1 ? map("maximum", {y, Elements(y.size(), graph::kZero)}) : y;
  }

  Elements mapped() {
    const Elements x = upto(2) == 1 ? values_.back() : some(size() * size());
    const Elements y = some(std::ssize(x));
    const auto one_of = [&](const std::vector<const char*>& names) {
      return names[upto(std::ssize(names)) - 1];
    };
    switch (upto(5)) {
      case 1:
        return map(one_of({"add", "subtract", "multiply", "minimum", "maximum", "prelu"}), {x, y});
      case 2:
        return map(one_of({"absolute", "sin", "cos", "arctan", "erf", "tanh", "softplus"}), {x});
      case 3:
        return map("add", {map("multiply", {x, y}), some(std::ssize(x))});
      case 4:
        return map("multiply",
                   {x, upto(2) == 1 ? map("sigmoid", {x}) : map("tanh", {map("softplus", {x})})});
      default:
        return map("where", {map("less", {x, y}), x, y});
    }
  }

  Elements normalized(Index rows, Index width) {
    const auto spread = [&](const Elements& of_rows) {
      Elements elements;
      for (const Element element : of_rows) elements.resize(elements.size() + width, element);
      return elements;
    };
    const graph::Reduce mean{graph::Reduction::mean, width};
    const Elements x = map("tanh", {some(rows * width)});
    const Elements d = map("subtract", {x, spread(add(mean, {x}))});
    const Elements epsilon(rows, result.add_constants(Floats{0.1F}));
    const Elements variance = add(mean, {map("multiply", {d, d})});
    return finished(map("divide", {d, spread(map("sqrt", {map("add", {variance, epsilon})}))}),
                    width);
  }

  Elements multiplied() {
    graph::Product p{size(), upto(2) == 1 ? 1 : upto(5), size(), size()};
    if (is_large_) p = {upto(2) == 1 ? upto(3) : 70, 1, 100 + size(), 100 + size()};
    return finished(
        add(p, {some(p.rows * p.groups * p.depth), weights(p.groups * p.depth * p.width, p.depth)}),
        p.groups * p.width);
  }

  Elements convolved() {
    const auto window = [&](Index most) {
      return graph::Window{upto(most), upto(most), upto(3), upto(2), upto(2), upto(4) - 2};
    };
    graph::Convolution c{upto(2), upto(2), size(), size(), window(2), window(20)};
    if (upto(3) == 1) std::tie(c.groups, c.channels, c.width) = std::tuple(size(), 1, 1);
    const Index depth = c.down.taps * c.across.taps * c.channels;
    return finished(add(c, {some(c.batch * c.down.inputs * c.across.inputs * c.groups * c.channels),
                            weights(c.groups * depth * c.width, depth)}),
                    c.groups * c.width);
  }

  /// Up to five cells of one kind, which do not depend on each other.
  template <class RandomKind, class... More>
  Elements recurred(More... more) {
    const Index steps = upto(5);
    const Index batch = upto(2) == 1 ? 1 : upto(10);
    const Index units = is_large_ ? 100 : upto(2) == 1 ? upto(4) : size();
    Elements all;
    for (Index left = is_large_ ? 1 : upto(5); left > 0; --left) {
      const auto cell = std::make_shared<RandomKind>(random_, size(), units, more...);
      std::vector<Elements> operands{some(steps * batch * cell->inputs), some(batch * units)};
      if constexpr (std::is_same_v<RandomKind, RandomLstm>) {
        operands.insert(operands.begin() + 1, some(batch * cell->outputs));
      }
      auto owner = std::make_shared<CellInDouble>();
      owner->step = [cell](const float* x, Doubles& state) { cell->step(x, state); };
      std::ranges::copy(add(graph::Recurrence{cell->view(), owner, steps, batch, {}}, operands),
                        std::back_inserter(all));
    }
    return all;
  }

  Elements grown() {
    const Index width = size() * upto(3);
    switch (upto(12)) {
      case 1:
        return add(graph::Reduce{static_cast<graph::Reduction>(upto(3) - 1), width},
                   {some(size() * width)});
      case 2:
        return normalized(upto(4), width);
      case 3:
      case 4:
        return multiplied();
      case 5:
      case 6:
        return convolved();
      case 7:
        return recurred<RandomCell>(upto(3) == 1 ? Reset::before : Reset::after);
      case 8:
        return upto(3) == 1 ? recurred<RandomElman>()
                            : recurred<RandomLstm>(upto(3) == 1 ? size() : 0);
      default:
        return mapped();
    }
  }

  /// Half of the values are brought back to a small range, so that errors do not grow.
  void grow() {
    const Elements y = grown();
    values_.push_back(upto(2) == 1 ? y : map("arctan", {y}));
  }

  std::mt19937& random_;
  bool is_large_;
  std::vector<Elements> values_;
};

}  // namespace

graph::Graph random_graph(std::mt19937& random, bool is_large) {
  return RandomGraph(random, is_large).result;
}

graph::Graph heavy_graph(std::mt19937& random) {
  constexpr Index kUnits = 67;
  graph::Graph result;
  const auto input = [&](const char* name, Index size) {
    return graph::consecutive(result.add_input(name, {size}), size);
  };
  const auto weights = [&](Index size) {
    Elements elements(size, result.add_constants(uniform(random, size, 0.15F)));
    for (Index i = 0; i < size; ++i) elements[i] -= static_cast<Element>(i);
    return elements;
  };
  const auto add = [&](graph::Kind kind, std::vector<Elements> operands) {
    const Element first = result.add(std::move(kind), std::move(operands), 0);
    return graph::consecutive(first, result.size() - first);
  };
  const auto recur = [&](auto cell, Index steps, Index batch, std::vector<Elements> operands) {
    const auto owner = std::make_shared<decltype(cell)>(std::move(cell));
    return add(graph::Recurrence{owner->view(), owner, steps, batch, {}}, std::move(operands));
  };
  const auto part = [](const Elements& all, Index first, Index count) {
    return Elements(all.begin() + first * kUnits, all.begin() + (first + count) * kUnits);
  };

  const Elements x = input("x", 210), h = input("h", 2 * kUnits), c = input("c", 2 * kUnits);
  const graph::Convolution convolution{1, 1, 70, 130, {1, 1, 1, 1, 1, 0}, {3, 4, 3, 1, 1, 1}};
  const Elements features = add(convolution, {x, weights(Index{3} * 70 * 130)});
  const Elements slopes = weights(130);
  Elements spread;
  for (int row = 0; row < 4; ++row) std::ranges::copy(slopes, std::back_inserter(spread));
  const Elements bent = add(graph::Map{&graph::function_named("prelu")}, {features, spread});
  const Elements lstm = recur(RandomLstm(random, 130, kUnits, 0), 2, 2, {bent, h, c});
  const Elements before =
      recur(RandomCell(random, kUnits, 2 * kUnits, Reset::before), 3, 1, {part(lstm, 0, 3), h});
  const Elements after = recur(RandomCell(random, 2 * kUnits, 2 * kUnits, Reset::after), 1, 1,
                               {part(before, 4, 2), c});
  result.add_output("y", {37},
                    add(graph::Product{1, 1, 2 * kUnits, 37}, {after, weights(2 * kUnits * 37)}));
  result.add_output("next_h", {2 * kUnits}, part(lstm, 2, 2));
  result.add_output("next_c", {2 * kUnits}, part(lstm, 4, 2));
  result.add_state({1, 1});
  result.add_state({2, 2});
  return result;
}

std::vector<std::byte> file_of(const graph::Graph& graph, const Metadata& metadata) {
  const detail::StoredProgram program{.graph = std::make_shared<graph::Graph>(graph),
                                      .sample_rate = 16000,
                                      .delay = 7,
                                      .origins = {"any"}};
  return detail::seal(detail::encode_body(program, metadata));
}

}  // namespace raggedrnn::test
