#include "onnxruntime/recipe.h"

#include <algorithm>
#include <cctype>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "matrix/arithmetic.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

/// The enumerator at the position of a value. The first is the default.
template <class Enum>
Enum choice(std::string_view name, const std::optional<std::string>& value,
            std::initializer_list<std::string_view> choices) {
  const auto* found = value ? std::ranges::find(choices, *value) : choices.begin();
  if (found == choices.end()) detail::fail(name, ": the value '", *value, "' is unknown");
  return static_cast<Enum>(found - choices.begin());
}

/// Takes a standard node's activations in turn. Only one that has parameters takes the next.
class ActivationList {
 public:
  explicit ActivationList(const GraphNode& node)
      : names_(node.texts("activations")),
        alphas_(node.reals("activation_alpha")),
        betas_(node.reals("activation_beta")) {
    for (std::string& name : names_) {
      for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    }
  }

  Index size() const noexcept { return std::ssize(names_); }

  std::optional<float> take_gates() {
    const std::string name = take(names_, {});
    if (name == "sigmoid") return std::nullopt;
    if (name == "hardsigmoid" && take(betas_, 0.5F) == 0.5F) return take(alphas_, 0.2F);
    detail::fail("the gate activation ", name, " is not supported, or not with that beta");
  }

  Activation take_function(bool may_be_linear) {
    const std::string name = take(names_, {});
    if (name == "tanh") return Activation::tanh;
    if (name == "relu") return Activation::relu;
    if (name == "affine" && may_be_linear && take(alphas_, 0.0F) == 1 && take(betas_, 0.0F) == 0) {
      return Activation::linear;
    }
    detail::fail("the activation ", name, " is not supported");
  }

 private:
  template <class T>
  static T take(std::vector<T>& values, T absent) {
    if (values.empty()) return absent;
    T first = values.front();
    values.erase(values.begin());
    return first;
  }

  std::vector<std::string> names_;
  std::vector<float> alphas_;
  std::vector<float> betas_;
};

}  // namespace

Precision precision_named(const std::optional<std::string>& name) {
  return name ? detail::precision_named(*name) : Precision::f32;
}

void Recipe::read_shared_attributes(const auto& node) {
  direction = choice<Direction>("direction", node.text("direction"),
                                {"forward", "reverse", "bidirectional"});
  batch_first = node.integer("layout").value_or(0) != 0;
  reset_after = node.integer("linear_before_reset").value_or(0) != 0;
  input_forget = node.integer("input_forget").value_or(0) != 0;
  clip = node.real("clip");
  if (clip && kind != Kind::lstm) detail::fail("clip is not supported");
}

Recipe::Recipe(Kind node_kind, const NodeInfo& node)
    : kind(node_kind), keeps_empty_state(node.integer("keeps_empty_state").value_or(0) != 0) {
  if (const Index version = node.integer("version").value_or(1); version > kDomainVersion) {
    detail::fail("this node is of version ", version,
                 " of ai.raggedrnn, and this plug-in runs up to ", kDomainVersion,
                 ": upgrade raggedrnn");
  }
  // An older plug-in reads `precision` before the version, and would not say to upgrade.
  const std::optional<std::string> products = node.text("products");
  precision = precision_named(products ? products : node.text("precision"));
  read_shared_attributes(node);
  for (Index d = 0; d < directions(); ++d) {
    const std::string side = d == 1 || direction == Direction::reverse ? "reverse" : "forward";
    std::string name = node.text((side + "_activation").c_str()).value_or("tanh");
    // Version 2 names the gates first, so that a plug-in of version 1 refuses every such node.
    if (const std::size_t comma = name.find(','); comma != std::string::npos) {
      if (choice<bool>(side + "_activation", name.substr(0, comma), {"sigmoid", "hard_sigmoid"})) {
        functions[d].hard_slope = node.real((side + "_slope").c_str()).value_or(0);
      }
      name.erase(0, comma + 1);
    }
    functions[d].activation =
        choice<Activation>(side + "_activation", name, {"tanh", "relu", "linear"});
  }
}

Recipe::Recipe(Kind node_kind, const GraphNode& node, Precision chosen)
    : kind(node_kind), precision(chosen) {
  read_shared_attributes(node);
  ActivationList list(node);
  if (list.size() == 0) return;
  const Index wanted = directions() * (kind == Kind::lstm ? 3 : kind == Kind::gru ? 2 : 1);
  // The standard's own default for an RNN lists two, even one way.
  if (list.size() != wanted && (kind != Kind::rnn || list.size() != 2)) {
    detail::fail("activations: expected ", wanted, ", got ", list.size());
  }
  for (Index d = 0; d < directions(); ++d) {
    if (kind != Kind::rnn) functions[d].hard_slope = list.take_gates();
    functions[d].activation = list.take_function(kind != Kind::rnn);
    if (kind == Kind::lstm && list.take_function(true) != functions[d].activation) {
      detail::fail("activations: expected one function for g and c");
    }
  }
}

}  // namespace raggedrnn::onnxruntime
