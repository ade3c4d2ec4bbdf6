// Recurrences become an input product and the steps that follow it.
#include <algorithm>
#include <numeric>
#include <utility>

#include "engine/cell_choices.h"
#include "plan/passes.h"
#include "platform/memory.h"

namespace raggedrnn::detail::plan {
namespace {

using kernels::kQuad;

Index padded_in_braid(const PlainCell& cell, const Isa& isa) {
  return cell.units <= kQuad ? kQuad : round_up(cell.units, isa.table.f32->lanes);
}

/// The kernel for that many cells like this node's, or null. A cell so small is always f32.
kernels::Kernel<kernels::BraidJob> braid_for(const Node& node, Index count, const Isa& isa) {
  const auto* recur = std::get_if<Recur>(&node.kind);
  if (recur == nullptr || recur->batch != 1 || recur->steps == 1) return {};
  const PlainCell& cell = recur->cells.front();
  const Index vectors = ceil_div(count * padded_in_braid(cell, isa), isa.table.f32->lanes);
  if (cell.sweeps.size() != 1 || !cell.is_usual() || vectors > kernels::kMostBraidVectors)
    return {};
  const kernels::BraidKernels& braids = (isa.table.cells->*cell.sweeps.front().finish).braids;
  return (cell.units <= kQuad ? braids.in_quads : braids.in_vectors)[vectors - 1];
}

bool are_alike(const Recur& a, const Recur& b) {
  const PlainCell &first = a.cells.front(), &second = b.cells.front();
  return a.steps == b.steps && a.precision == b.precision && first.units == second.units &&
         first.sweeps.front().finish == second.sweeps.front().finish;
}

/// Odd for a cell that can be braided, and else even. No such cell depends on one of its own stage.
std::vector<int> stages_of(const Flow& flow, const Isa& isa) {
  const std::vector<int> makers = flow.makers();
  std::vector<int> stages;
  for (const Node& node : flow.nodes) {
    int stage = 0;
    for (const Elements& operand : node.operands) {
      for_each_maker(makers, operand, [&](int maker) {
        stage = std::max(stage, stages[maker] + stages[maker] % 2);
      });
    }
    stages.push_back(braid_for(node, 1, isa).run != nullptr ? stage + 1 : stage);
  }
  return stages;
}

/// The sums of all these nodes' cells, as [steps * batch][gates][width], with each cell in
/// `padded_units` of the width. The product will skip the zeros between their weights.
Node input_product(Flow& flow, std::span<Node* const> nodes, Index padded_units, Index width) {
  const auto cell_of = [](const Node* node) -> const PlainCell& {
    return std::get<Recur>(node->kind).cells.front();
  };
  const Recur& first = std::get<Recur>(nodes.front()->kind);
  const Index units = first.cells.front().units;
  const Index gates = first.cells.front().input.columns / units;
  Product product{{first.steps * first.batch, 1, 0, gates * width},
                  std::vector<Column>(gates * width)};
  product.precision = first.precision;
  Elements weights;
  for (Index n = 0; n < std::ssize(nodes); ++n) {
    const PlainMatrix& matrix = cell_of(nodes[n]).input;
    const Elements own = flow.new_constants(matrix.values);
    weights.resize((product.depth + matrix.rows) * product.width, graph::kZero);
    for (Index gate = 0; gate < gates; ++gate) {
      const Index column = gate * width + n * padded_units;
      for (Index k = 0; k < matrix.rows; ++k) {
        std::copy_n(&own[k * matrix.columns + gate * units], units,
                    &weights[(product.depth + k) * product.width + column]);
      }
      for (Index j = 0; j < units; ++j)
        product.columns[column + j].bias = matrix.bias[gate * units + j];
    }
    product.depth += matrix.rows;
  }
  Elements x;
  for (Index row = 0; row < product.rows; ++row) {
    for (const Node* node : nodes) {
      const Index inputs = cell_of(node).input.rows;
      std::copy_n(&node->operands[0][row * inputs], inputs, std::back_inserter(x));
    }
  }
  Elements sums = flow.new_elements(product.rows * product.width);
  return {std::move(product),
          {std::move(x), std::move(weights)},
          std::move(sums),
          nodes.front()->origin};
}

/// Appends the two nodes that stand for these.
void split(Flow& flow, std::span<Node* const> nodes, const Isa& isa, std::vector<Node>& into) {
  Node joined = *nodes.front();
  auto& recur = std::get<Recur>(joined.kind);
  const PlainCell& cell = recur.cells.front();
  recur.braid = braid_for(joined, std::ssize(nodes), isa);
  const bool is_braid = recur.braid.run != nullptr;
  const Index lanes =
      (is_braid ? isa.table : table_for(cell.units, cell.outputs, 1, isa)).f32->lanes;
  recur.padded_units = is_braid ? padded_in_braid(cell, isa) : round_up(cell.units, lanes);
  const Index width = round_up(std::ssize(nodes) * recur.padded_units, lanes);
  into.push_back(input_product(flow, nodes, recur.padded_units, width));

  joined.operands[0] = into.back().results;
  for (const Node* other : nodes.subspan(1)) {
    recur.cells.push_back(std::get<Recur>(other->kind).cells.front());
    for (std::size_t i = 1; i < joined.operands.size(); ++i)
      extend(joined.operands[i], other->operands[i]);
    extend(joined.results, other->results);
  }
  into.push_back(std::move(joined));
}

}  // namespace

void split_recurrences(Flow& flow, const Isa& isa) {
  const std::vector<int> stages = stages_of(flow, isa);
  std::vector<int> order = graph::consecutive(0, std::ssize(stages));
  std::ranges::sort(order, {}, [&](int n) { return std::pair(stages[n], n); });

  std::vector<Node> nodes;
  for (auto next = order.begin(); next != order.end();) {
    const int stage = stages[*next];
    Node& node = flow.nodes[*next++];
    if (!std::holds_alternative<Recur>(node.kind)) {
      nodes.push_back(std::move(node));
      continue;
    }
    std::vector<Node*> braid{&node};
    while (next != order.end() && stage % 2 == 1 && stages[*next] == stage &&
           are_alike(std::get<Recur>(node.kind), std::get<Recur>(flow.nodes[*next].kind)) &&
           braid_for(node, std::ssize(braid) + 1, isa).run != nullptr) {
      braid.push_back(&flow.nodes[*next++]);
    }
    split(flow, braid, isa, nodes);
  }
  flow.nodes = std::move(nodes);
}

}  // namespace raggedrnn::detail::plan
