// All that a recurrent node computes, but for its weights.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "onnxruntime/api.h"
#include "onnxruntime/graph_node.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::onnxruntime {

/// Of the domain ai.raggedrnn, which docs/onnx.md specifies.
inline constexpr int kDomainVersion = 3;

enum class Kind : std::uint8_t { gru, lstm, rnn };
inline constexpr std::array kOperatorNames{"GRU", "LSTM", "RNN"};

enum class Direction : std::uint8_t { forward, reverse, bidirectional };

struct Functions {
  Activation activation = Activation::tanh;
  std::optional<float> hard_slope{};  ///< Of the gates. Without it they are sigmoids.

  bool operator==(const Functions&) const = default;
};

struct Recipe {
  /// Of one of our own operators.
  Recipe(Kind node_kind, const NodeInfo& node);
  /// Of a standard one. Throws std::invalid_argument if we cannot compute it exactly.
  Recipe(Kind node_kind, const GraphNode& node, Precision chosen);

  Index directions() const noexcept { return direction == Direction::bidirectional ? 2 : 1; }
  bool operator==(const Recipe&) const = default;

  Kind kind;
  Precision precision{};
  Direction direction{};
  bool batch_first = false;
  bool reset_after = false;
  bool input_forget = false;
  bool keeps_empty_state = false;  ///< As a Loop does. The standard operators end in zeros.
  std::optional<float> clip;
  std::array<Functions, 2> functions;  ///< In the order of the weights.

 private:
  void read_shared_attributes(const auto& node);
};

Precision precision_named(const std::optional<std::string>& name);

}  // namespace raggedrnn::onnxruntime
