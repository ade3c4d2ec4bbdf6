// A node's weights, from ONNX's layout to a model.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>

#include "onnxruntime/recipe.h"

namespace raggedrnn::onnxruntime {

enum Input : std::uint8_t { kX, kW, kR, kB, kSequenceLens, kInitialH, kInitialC, kP };

struct NodeWeights {
  /// read(input, name) gives each, or nothing for one that is left out.
  static NodeWeights from(auto read) {
    return {read(kW, "W"), read(kR, "R"), read(kB, "B"), read(kP, "P")};
  }

  std::optional<Tensor> w, r, b, p;
};

/// A model, with a copy of what it was made from. Neither an address nor a hash could prove that
/// another node has the same weights.
struct PackedNode {
  Recipe recipe;
  std::array<std::string, 4> weights;
  Rnn model;
};

/// Nodes with equal recipes and weights get the same one, for as long as any of them holds it.
std::shared_ptr<const PackedNode> packed_node(const Recipe& recipe, const NodeWeights& weights);

void expect_shape(const char* name, const Tensor& tensor, const Dims& shape);

}  // namespace raggedrnn::onnxruntime
