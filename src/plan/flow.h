// The planner's working copy of a graph, which its passes rewrite.
//
// A node's results will lie in memory in the order in which it lists them. Since readers know them
// only by name, a pass can reorder or merge nodes and leave their readers alone.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "cells/plain_cell.h"
#include "graph/graph.h"
#include "kernels/table.h"

namespace raggedrnn::detail::plan {

using graph::Element;
using graph::Elements;
using graph::is_constant;
using kernels::Address;
using kernels::MapKernels;
using kernels::ProgramKernels;
using kernels::Rectifier;

/// Constants that a step applies to one column of its results: y * gain + bias, then a rectifier.
struct Column {
  float gain = 1;
  float bias = 0;
  float slope = 0;
};

struct Map {
  kernels::MapKernel MapKernels::* kernel;
};

struct Reduce {
  kernels::ReduceKernels ProgramKernels::* kernels;
  Index width;
  float divisor;
};

/// (x - mean) / sqrt(variance + epsilon) of each row.
struct Normalize {
  float epsilon;
  std::vector<Column> columns;
};

struct Product : graph::Product {
  std::vector<Column> columns;  ///< [groups][width]
  Rectifier rectifier = Rectifier::none;
  std::optional<Precision> precision{};
  bool reads_magnitudes = false;
};

/// At first a graph::Recurrence. Once split from its input product, it takes that product's sums in
/// place of x, and may have several cells: their first states follow each other, as do their
/// results.
struct Recur {
  std::vector<PlainCell> cells;
  Index steps;
  Index batch;
  std::optional<Precision> precision;
  Index padded_units = 0;                      ///< Of each cell and gate, in the sums.
  kernels::Kernel<kernels::BraidJob> braid{};  ///< Null for a cell that the engine's sweeps run.
};

struct Node {
  std::variant<Map, Reduce, Normalize, Product, Recur> kind;
  std::vector<Elements> operands;
  Elements results;
  int origin;
};

struct Flow {
  /// Turns each convolution into a product of its windows.
  explicit Flow(const graph::Graph& graph);

  float value_of(Element constant) const { return constants[~constant]; }
  bool is_zero(Element element) const { return is_constant(element) && value_of(element) == 0; }

  Elements new_elements(Index count);
  Elements new_constants(std::span<const float> values);

  /// For each element, the number of the node that makes it, or kNoNode.
  std::vector<int> makers() const;
  static constexpr int kNoNode = -1;

  std::vector<float> constants;
  Element size;
  std::vector<Node> nodes;
  Elements inputs;                ///< Those that are no states, end to end.
  std::vector<Elements> outputs;  ///< Likewise, each on its own.
  Elements states;
  Elements next_states;
  std::vector<Address> state_addresses;  ///< Of each of `states`, from 0.
};

/// Calls visit(maker) once for each node whose results are among the elements, or more often.
template <class Visit>
void for_each_maker(const std::vector<int>& makers, const Elements& elements, Visit visit) {
  int last = Flow::kNoNode;
  for (const Element element : elements) {
    const int maker = is_constant(element) ? Flow::kNoNode : makers[element];
    if (maker != last && maker != Flow::kNoNode) visit(last = maker);
  }
}

inline void extend(Elements& elements, const Elements& more) {
  elements.insert(elements.end(), more.begin(), more.end());
}

inline bool all_constant(const Elements& elements) {
  return std::ranges::all_of(elements, is_constant);
}

}  // namespace raggedrnn::detail::plan
