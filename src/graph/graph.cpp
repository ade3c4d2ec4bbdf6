#include "graph/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "cells/plain_cell.h"
#include "views/errors.h"

namespace raggedrnn::detail::graph {
namespace {

[[noreturn]] void refuse_size(Index limit = kMostValues) {
  fail<LimitError>("a frame has more than ", limit, " values, which is the limit");
}

Index size_of(std::span<const Index> shape, Index least) {
  Index size = 1;
  for (const Index length : shape) {
    if (length < least) fail("graph: expected sizes of at least ", least, ", got ", length);
    size *= std::min(length, kMostValues + 1);
    if (size > kMostValues) refuse_size();
  }
  return size;
}

Index size_of_port(const std::string& name, std::span<const Index> shape) {
  if (shape.size() > kMaxRank)
    fail(name, ": expected at most ", kMaxRank, " axes, got ", shape.size());
  return size_of(shape, 0);
}

Index size_of(std::initializer_list<Index> shape) { return size_of(shape, 1); }

/// The sizes of an operation's lists.
struct Sizes {
  std::vector<Index> operands;
  Index results;
  Index taps = 0;
};

Sizes sizes_of(const Map& map, Index first_operand) {
  return {std::vector(map.function->operands, first_operand), size_of({first_operand})};
}

Sizes sizes_of(const Reduce& reduce, Index first_operand) {
  if (reduce.reduction > Reduction::maximum) fail("graph: a reduction is of no known kind");
  const Index rows = first_operand / size_of({reduce.width});
  return {{size_of({rows, reduce.width})}, rows};
}

Sizes sizes_of(const Product& product, Index /*first_operand*/) {
  const auto [rows, groups, depth, width] = product;
  return {{size_of({rows, groups, depth}), size_of({groups, depth, width})},
          size_of({rows, groups, width})};
}

Sizes sizes_of(const Convolution& convolution, Index /*first_operand*/) {
  const auto& [batch, groups, channels, width, down, across] = convolution;
  for (const Window& window : {down, across}) {
    for (const Index step : {window.stride, window.dilation}) size_of({step});
    if (window.before < -kMostValues || window.before > kMostValues) refuse_size();
  }
  const Index rows = size_of({batch, down.outputs, across.outputs});
  const Index depth = size_of({down.taps, across.taps, channels});
  return {{size_of({batch, down.inputs, across.inputs, groups, channels}),
           size_of({groups, depth, width})},
          size_of({rows, groups, width}),
          size_of({rows, groups, depth})};
}

Sizes sizes_of(const Recurrence& recurrence, Index /*first_operand*/) {
  const PlainCell cell = read_any_cell("", recurrence.cell);
  if (cell.sweeps.empty()) fail("graph: a recurrence needs a recurrent cell");
  const Index rows = size_of({recurrence.steps, recurrence.batch});
  Sizes sizes{{size_of({rows, cell.input.rows}), size_of({recurrence.batch, cell.outputs})},
              size_of({rows, cell.outputs}),
              size_of({rows, cell.input.columns}) + std::ssize(cell.input.values)};
  if (cell.memory > 0) {
    sizes.operands.push_back(size_of({recurrence.batch, cell.memory}));
    sizes.results += sizes.operands.back();
  }
  return sizes;
}

}  // namespace

const Function& function_named(std::string_view name) {
  const auto found = std::ranges::find(kFunctions, name, &Function::name);
  if (found == kFunctions.end()) fail("graph: there is no function '", name, "'");
  return *found;
}

Elements consecutive(Element first, Index count) {
  Elements elements(count);
  std::iota(elements.begin(), elements.end(), first);
  return elements;
}

void Graph::count(Index values) {
  values_ += values;
  if (values_ > most_values_) refuse_size(most_values_);
}

void Graph::check(const Elements& elements, Index expected_size) {
  if (std::ssize(elements) != expected_size) {
    fail("graph: expected a list of ", expected_size, " elements, got ", elements.size());
  }
  count(expected_size);
  for (const Element element : elements) {
    if (element >= size_ || ~element >= std::ssize(constants_)) {
      fail("graph: the element ", element, " is used before it is made");
    }
  }
}

Element Graph::add_constants(std::span<const float> values) {
  count(std::ssize(values));
  const Element first = ~static_cast<Element>(constants_.size());
  constants_.insert(constants_.end(), values.begin(), values.end());
  return first;
}

Element Graph::add_input(std::string name, std::vector<Index> shape) {
  const Index size = size_of_port(name, shape);
  count(size);
  inputs_.push_back({std::move(name), std::move(shape), consecutive(size_, size)});
  return std::exchange(size_, static_cast<Element>(size_ + size));
}

Element Graph::add(Kind kind, std::vector<Elements> operands, int origin) {
  if (std::ssize(operations_) == kMostOperations) {
    fail<LimitError>("a frame has more than ", kMostOperations, " operations, which is the limit");
  }
  const Index first_operand = operands.empty() ? 0 : std::ssize(operands.front());
  const Sizes sizes =
      std::visit([&](const auto& each) { return sizes_of(each, first_operand); }, kind);
  if (operands.size() != sizes.operands.size()) {
    fail("graph: expected ", sizes.operands.size(), " operands, got ", operands.size());
  }
  for (std::size_t i = 0; i < operands.size(); ++i) check(operands[i], sizes.operands[i]);
  count(sizes.results + sizes.taps);
  operations_.push_back({std::move(kind), std::move(operands), size_, sizes.results, origin});
  return std::exchange(size_, static_cast<Element>(size_ + sizes.results));
}

void Graph::add_output(std::string name, std::vector<Index> shape, Elements elements) {
  check(elements, size_of_port(name, shape));
  outputs_.push_back({std::move(name), std::move(shape), std::move(elements)});
}

Graph Graph::without_states() const {
  Graph copy = *this;
  copy.states_.clear();
  return copy;
}

void Graph::add_state(State state) {
  if (state.input >= inputs_.size() || state.output >= outputs_.size() ||
      inputs_[state.input].shape != outputs_[state.output].shape) {
    fail("graph: a state needs an input and an output of one shape");
  }
  if (!states_.empty() && state.input <= states_.back().input) {
    fail("graph: expected the states in the order of their inputs");
  }
  states_.push_back(state);
}

}  // namespace raggedrnn::detail::graph
