#include "plan/flow.h"

#include <algorithm>
#include <utility>

namespace raggedrnn::detail::plan {
namespace {

/// The input that a tap reads. It is negative in the padding.
Index input_at(const graph::Window& window, Index output, Index tap) {
  const Index input = output * window.stride + tap * window.dilation - window.before;
  return input < window.inputs ? input : -1;
}

/// [batch, outputs down, outputs across, groups, taps down, taps across, channels]
Elements windows_of(const Elements& x, const graph::Convolution& convolution,
                    const Product& product) {
  const auto& [batch, groups, channels, width, down, across] = convolution;
  Elements windows(product.rows * groups * product.depth, graph::kZero);
  for (Index row = 0; row < product.rows; ++row) {
    const Index line = row / across.outputs;
    for (Index tap = 0; tap < down.taps * across.taps; ++tap) {
      const Index i = input_at(down, line % down.outputs, tap / across.taps);
      const Index j = input_at(across, row % across.outputs, tap % across.taps);
      if (i < 0 || j < 0) continue;
      const Element* from =
          &x[((line / down.outputs * down.inputs + i) * across.inputs + j) * groups * channels];
      Element* to = &windows[row * groups * product.depth + tap * channels];
      for (Index group = 0; group < groups; ++group, to += product.depth) {
        for (Index c = 0; c < channels; ++c) to[c] = *from++;
      }
    }
  }
  return windows;
}

Map kind_of(const graph::Map& map, std::vector<Elements>& /*operands*/) {
  return {map.function->kernel};
}

Reduce kind_of(const graph::Reduce& reduce, std::vector<Elements>& /*operands*/) {
  using enum graph::Reduction;
  return {reduce.reduction == maximum ? &ProgramKernels::maximum : &ProgramKernels::sum,
          reduce.width, reduce.reduction == mean ? static_cast<float>(reduce.width) : 1};
}

Product kind_of(const graph::Product& product, std::vector<Elements>& /*operands*/) {
  return {product, std::vector<Column>(product.groups * product.width)};
}

Product kind_of(const graph::Convolution& convolution, std::vector<Elements>& operands) {
  const auto& [batch, groups, channels, width, down, across] = convolution;
  Product product = kind_of(graph::Product{batch * down.outputs * across.outputs, groups,
                                           down.taps * across.taps * channels, width},
                            operands);
  operands[0] = windows_of(operands[0], convolution, product);
  return product;
}

Recur kind_of(const graph::Recurrence& recurrence, std::vector<Elements>& /*operands*/) {
  return {{read_any_cell("", recurrence.cell)},
          recurrence.steps,
          recurrence.batch,
          recurrence.precision};
}

}  // namespace

Flow::Flow(const graph::Graph& graph) : constants(graph.constants()), size(graph.size()) {
  for (const graph::Operation& operation : graph.operations()) {
    Node node{{},
              operation.operands,
              graph::consecutive(operation.first_result, operation.results),
              operation.origin};
    std::visit([&](const auto& kind) { node.kind = kind_of(kind, node.operands); }, operation.kind);
    nodes.push_back(std::move(node));
  }
  std::vector<bool> is_carried_in(graph.inputs().size());
  std::vector<bool> is_carried_out(graph.outputs().size());
  for (const auto [input, output] : graph.states()) {
    extend(states, graph.inputs()[input].elements);
    extend(next_states, graph.outputs()[output].elements);
    is_carried_in[input] = is_carried_out[output] = true;
  }
  for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
    if (!is_carried_in[i]) extend(inputs, graph.inputs()[i].elements);
  }
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    if (!is_carried_out[i]) outputs.push_back(graph.outputs()[i].elements);
  }
  state_addresses = graph::consecutive(0, std::ssize(states));
}

Elements Flow::new_elements(Index count) {
  return graph::consecutive(std::exchange(size, static_cast<Element>(size + count)), count);
}

Elements Flow::new_constants(std::span<const float> values) {
  Elements elements;
  for (const float value : values) {
    elements.push_back(~static_cast<Element>(constants.size()));
    constants.push_back(value);
  }
  return elements;
}

std::vector<int> Flow::makers() const {
  std::vector<int> result(size, kNoNode);
  for (int n = 0; n < std::ssize(nodes); ++n) {
    for (const Element element : nodes[n].results) result[element] = n;
  }
  return result;
}

}  // namespace raggedrnn::detail::plan
