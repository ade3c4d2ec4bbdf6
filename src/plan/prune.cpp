#include <algorithm>

#include "plan/passes.h"

namespace raggedrnn::detail::plan {
namespace {

using Marks = std::vector<bool>;

/// Of an array [any, kept.size(), inner], keeps the marked positions of the middle axis.
template <class T>
void keep(std::vector<T>& array, const Marks& kept, Index inner) {
  if (std::ranges::count(kept, false) == 0) return;
  auto to = array.begin();
  for (Index block = 0; block * inner < std::ssize(array); ++block) {
    if (!kept[block % std::ssize(kept)]) continue;
    for (Index i = 0; i < inner; ++i) *to++ = array[block * inner + i];
  }
  array.erase(to, array.end());
}

void narrow(Node& node, Map& /*map*/, const Marks& needed) {
  for (Elements& operand : node.operands) keep(operand, needed, 1);
  keep(node.results, needed, 1);
}

void narrow(Node& node, Reduce& reduce, const Marks& needed) {
  keep(node.operands[0], needed, reduce.width);
  keep(node.results, needed, 1);
}

void narrow(Node& node, Product& product, const Marks& needed) {
  Marks rows(product.rows);
  Marks columns(product.width);
  auto is_needed = needed.begin();
  for (Index row = 0; row < product.rows; ++row) {
    for (Index group = 0; group < product.groups; ++group) {
      for (Index j = 0; j < product.width; ++j) {
        if (*is_needed++) rows[row] = columns[j] = true;
      }
    }
  }
  keep(node.operands[0], rows, product.groups * product.depth);
  keep(node.results, rows, product.groups * product.width);
  keep(node.operands[1], columns, 1);
  keep(node.results, columns, 1);
  keep(product.columns, columns, 1);
  product.rows = std::ranges::count(rows, true);
  product.width = std::ranges::count(columns, true);
}

/// The others are needed whole or not at all.
void narrow(Node& /*node*/, auto& /*kind*/, const Marks& /*needed*/) {}

}  // namespace

void prune(Flow& flow) {
  std::vector<char> is_needed(flow.size);
  const auto need = [&](const Elements& elements) {
    for (const Element element : elements) {
      if (!is_constant(element)) is_needed[element] = 1;
    }
  };
  std::ranges::for_each(flow.outputs, need);
  need(flow.next_states);
  for (Index n = std::ssize(flow.nodes) - 1; n >= 0; --n) {
    Node& node = flow.nodes[n];
    const auto count = std::ranges::count(node.results, 1, [&](Element e) { return is_needed[e]; });
    if (count == 0) {
      node.results.clear();
      continue;
    }
    if (count < std::ssize(node.results)) {
      Marks needed;
      for (const Element element : node.results) needed.push_back(is_needed[element] != 0);
      std::visit([&](auto& kind) { narrow(node, kind, needed); }, node.kind);
    }
    std::ranges::for_each(node.operands, need);
  }
  std::erase_if(flow.nodes, [](const Node& node) { return node.results.empty(); });
}

}  // namespace raggedrnn::detail::plan
