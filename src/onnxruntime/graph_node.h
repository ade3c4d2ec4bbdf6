// A node of the runtime's graph, as a provider sees it before any kernel is made.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "onnxruntime/api.h"
#include "onnxruntime/provider_abi.h"

namespace raggedrnn::onnxruntime {

/// Only for a runtime of kProviderVersion or later.
const GraphApi& graph_api() noexcept;

class GraphNode {
 public:
  static std::vector<GraphNode> all_of(const OrtGraph* graph);

  const OrtNode* get() const noexcept { return node_; }
  std::string name() const;
  /// Empty unless it is one of the standard's operators.
  std::string standard_type() const;
  /// Of all outputs, end to end.
  std::string output_names() const;

  std::optional<Index> integer(const char* name) const;
  std::optional<float> real(const char* name) const;
  std::optional<std::string> text(const char* name) const;
  std::vector<float> reals(const char* name) const;
  std::vector<std::string> texts(const char* name) const;

  /// Empty for an input that is left out. Throws unless it is a float32 constant that can be read.
  std::optional<Tensor> weights(std::size_t index, const char* name) const;

 private:
  explicit GraphNode(const OrtNode* node) : node_(node) {}

  template <class T>
  std::vector<T> attribute(const char* name, AttributeType type) const;

  const OrtNode* node_;
};

}  // namespace raggedrnn::onnxruntime
