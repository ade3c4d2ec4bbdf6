// A node's weights, from ONNX's layout to a model.
#pragma once

#include <memory>
#include <optional>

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

/// Nodes with equal recipes and weights share one model, for as long as any of them holds it.
std::shared_ptr<const Rnn> packed_model(const Recipe& recipe, const NodeWeights& weights);

void expect_shape(const char* name, const Tensor& tensor, const Dims& shape);

}  // namespace raggedrnn::onnxruntime
