#include "onnxruntime/graph_node.h"

#include <algorithm>

#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

/// From a pair of calls, for the count and for the items.
template <class Owner, class Item>
std::vector<Item> listed(const Owner* owner, OrtStatus* (*count_of)(const Owner*, std::size_t*),
                         OrtStatus* (*items_of)(const Owner*, Item*, std::size_t)) {
  std::size_t count = 0;
  check(count_of(owner, &count));
  std::vector<Item> items(count);
  if (count > 0) check(items_of(owner, items.data(), count));
  return items;
}

template <class Owner>
std::string property(const Owner* owner, OrtStatus* (*get)(const Owner*, const char**)) {
  const char* text = "";
  if (owner != nullptr) check(get(owner, &text));
  return text;
}

bool is_f32(const OrtValue* value) {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api().GetTensorTypeAndShape(value, &info));
  ElementType type = ElementType::i32;
  const bool known = succeeded(graph_api().GetTensorElementType(info, &type));
  api().ReleaseTensorTypeAndShapeInfo(info);
  return known && type == ElementType::f32;
}

}  // namespace

const GraphApi& graph_api() noexcept {
  static const GraphApi functions{api().table};
  return functions;
}

std::vector<GraphNode> GraphNode::all_of(const OrtGraph* graph) {
  std::vector<GraphNode> nodes;
  for (const OrtNode* node :
       listed(graph, graph_api().Graph_GetNumNodes, graph_api().Graph_GetNodes)) {
    nodes.push_back(GraphNode(node));
  }
  return nodes;
}

std::string GraphNode::name() const { return property(node_, graph_api().Node_GetName); }

std::string GraphNode::standard_type() const {
  const std::string domain = property(node_, graph_api().Node_GetDomain);
  if (!domain.empty() && domain != "ai.onnx") return "";
  return property(node_, graph_api().Node_GetOperatorType);
}

std::string GraphNode::output_names() const {
  std::string names;
  for (const OrtValueInfo* output :
       listed(node_, graph_api().Node_GetNumOutputs, graph_api().Node_GetOutputs)) {
    names += property(output, graph_api().GetValueInfoName);
  }
  return names;
}

/// Empty if the node lacks it.
template <class T>
std::vector<T> GraphNode::attribute(const char* name, AttributeType type) const {
  const OrtOpAttr* found = nullptr;
  if (!succeeded(graph_api().Node_GetAttributeByName(node_, name, &found)) || found == nullptr) {
    return {};
  }
  std::size_t bytes = 0;
  succeeded(
      graph_api().ReadOpAttr(found, type, nullptr, 0, &bytes));  // It fails, and gives the size.
  std::vector<T> values(bytes / sizeof(T));
  if (bytes > 0) check(graph_api().ReadOpAttr(found, type, values.data(), bytes, &bytes));
  return values;
}

std::optional<Index> GraphNode::integer(const char* name) const {
  const auto values = attribute<Index>(name, AttributeType::integer);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<float> GraphNode::real(const char* name) const {
  const auto values = attribute<float>(name, AttributeType::real);
  return values.empty() ? std::nullopt : std::optional(values.front());
}

std::optional<std::string> GraphNode::text(const char* name) const {
  const auto letters = attribute<char>(name, AttributeType::text);
  if (letters.empty()) return std::nullopt;
  return std::string(letters.begin(), std::ranges::find(letters, '\0'));
}

std::vector<float> GraphNode::reals(const char* name) const {
  return attribute<float>(name, AttributeType::reals);
}

std::vector<std::string> GraphNode::texts(const char* name) const {
  std::vector<std::string> values(1);
  for (const char letter : attribute<char>(name, AttributeType::texts)) {
    if (letter == '\0') {
      values.emplace_back();
    } else {
      values.back() += letter;
    }
  }
  values.pop_back();
  return values;
}

std::optional<Tensor> GraphNode::weights(std::size_t index, const char* name) const {
  const auto inputs = listed(node_, graph_api().Node_GetNumInputs, graph_api().Node_GetInputs);
  if (index >= inputs.size() || inputs[index] == nullptr) return std::nullopt;
  bool is_constant = false;
  const OrtValue* value = nullptr;
  check(graph_api().ValueInfo_IsConstantInitializer(inputs[index], &is_constant));
  if (!is_constant ||
      !succeeded(graph_api().ValueInfo_GetInitializerValue(inputs[index], &value)) ||
      value == nullptr) {
    detail::fail(name, " is not a constant that this runtime shows; try raggedrnn.onnx.session");
  }
  if (!is_f32(value)) detail::fail("its type is not float32");
  return tensor_of(value, name);
}

}  // namespace raggedrnn::onnxruntime
