// Each rule looks at one node and the makers of its operands. Those have the node's own order by
// now, so an operand is the whole result of a node exactly if the two lists are equal.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "plan/passes.h"

namespace raggedrnn::detail::plan {
namespace {

using Formula = kernels::MapKernel MapKernels::*;

bool is_map(const Node* node, Formula formula) {
  const Map* map = node != nullptr ? std::get_if<Map>(&node->kind) : nullptr;
  return map != nullptr && map->kernel == formula;
}

bool is_square(const Node* node) {
  return is_map(node, &MapKernels::multiply) && node->operands[0] == node->operands[1];
}

bool is_mean(const Node* node, Index width) {
  const Reduce* reduce = node != nullptr ? std::get_if<Reduce>(&node->kind) : nullptr;
  return reduce != nullptr && reduce->width == width &&
         reduce->divisor == static_cast<float>(width) &&
         reduce->kernels != &ProgramKernels::maximum;
}

class Fusion {
 public:
  explicit Fusion(Flow& flow) : flow_(flow), makers_(flow.makers()), readers_(flow.nodes.size()) {
    std::vector<const Elements*> last_read_in(flow.nodes.size());
    const auto read = [&](const Elements& operand) {
      for_each_maker(makers_, operand, [&](int maker) {
        if (std::exchange(last_read_in[maker], &operand) != &operand) ++readers_[maker];
      });
    };
    for (const Node& node : flow.nodes) std::ranges::for_each(node.operands, read);
    std::ranges::for_each(flow.outputs, read);
    read(flow.next_states);
  }

  void apply(Node& node) {
    if (std::holds_alternative<Reduce>(node.kind)) return sum_squares(node);
    if (!std::holds_alternative<Map>(node.kind) || node.operands.size() != 2) return;
    if (normalize(node)) return;
    for (const auto rule : {&Fusion::fold_constant, &Fusion::gate_itself, &Fusion::multiply_add}) {
      if ((this->*rule)(node, 0) || (this->*rule)(node, 1)) return;
    }
  }

 private:
  Node* first_maker(const Elements& operand) const {
    const int maker = is_constant(operand.front()) ? Flow::kNoNode : makers_[operand.front()];
    return maker == Flow::kNoNode ? nullptr : &flow_.nodes[maker];
  }

  /// The node whose results these are, in their order, or null.
  Node* maker_of(const Elements& operand) const {
    Node* maker = first_maker(operand);
    return maker != nullptr && maker->results == operand ? maker : nullptr;
  }

  /// The same, for an operand that repeats each result `width` times.
  Node* maker_of_rows(const Elements& operand, Index width) const {
    Node* maker = first_maker(operand);
    if (maker == nullptr || std::ssize(maker->results) * width != std::ssize(operand))
      return nullptr;
    for (Index i = 0; i < std::ssize(operand); ++i) {
      if (operand[i] != maker->results[i / width]) return nullptr;
    }
    return maker;
  }

  int& readers_of(const Node* node) { return readers_[node - flow_.nodes.data()]; }

  /// The first `width` values of an operand that is nothing but those finite constants, repeated.
  std::optional<std::vector<float>> repeated(const Elements& operand, Index width) const {
    if (!all_constant(operand)) return std::nullopt;
    std::vector<float> values(width);
    for (Index j = 0; j < width; ++j) values[j] = flow_.value_of(operand[j]);
    for (Index row = 0; row < std::ssize(operand); row += width) {
      for (Index j = 0; j < width; ++j) {
        if (flow_.value_of(operand[row + j]) != values[j]) return std::nullopt;
      }
    }
    if (!std::ranges::all_of(values, [](float v) { return std::isfinite(v); })) return std::nullopt;
    return values;
  }

  /// Into a product or a normalization: a bias, a scale or a rectifier, with a value per column.
  bool fold_constant(Node& node, int side) {
    Node* maker = maker_of(node.operands[side]);
    if (maker == nullptr || readers_of(maker) != 1) return false;
    auto* product = std::get_if<Product>(&maker->kind);
    auto* norm = std::get_if<Normalize>(&maker->kind);
    const bool takes_more = product != nullptr && product->rectifier == Rectifier::none &&
                            all_constant(maker->operands[1]);
    if (!takes_more && norm == nullptr) return false;
    std::vector<Column>& columns = norm != nullptr ? norm->columns : product->columns;
    const auto values = repeated(node.operands[1 - side], std::ssize(columns));
    if (!values) return false;

    const auto zeros = std::ranges::count(*values, 0.0F);
    const auto change = [&](auto how) {
      for (std::size_t j = 0; j < columns.size(); ++j) how(columns[j], (*values)[j]);
    };
    const auto is = [&](Formula formula) { return is_map(&node, formula); };
    if (is(&MapKernels::add)) {
      change([](Column& column, float v) { column.bias += v; });
    } else if (is(&MapKernels::multiply)) {
      change([](Column& column, float v) { column = {column.gain * v, column.bias * v}; });
    } else if (is(&MapKernels::subtract) && side == 0) {
      change([](Column& column, float v) { column.bias -= v; });
    } else if (is(&MapKernels::divide) && side == 0 && zeros == 0) {
      change([](Column& column, float v) { column = {column.gain / v, column.bias / v}; });
    } else if (is(&MapKernels::maximum) && takes_more && zeros == std::ssize(columns)) {
      product->rectifier = Rectifier::relu;
    } else if (is(&MapKernels::prelu) && takes_more && side == 0) {
      product->rectifier = Rectifier::prelu;
      change([](Column& column, float v) { column.slope = v; });
    } else {
      return false;
    }
    maker->results = std::exchange(node.results, {});
    for (const Element element : maker->results) {
      makers_[element] = static_cast<int>(maker - flow_.nodes.data());
    }
    readers_of(maker) = readers_of(&node);
    return true;
  }

  /// x * sigmoid(x), and x * tanh(softplus(x)).
  bool gate_itself(Node& node, int side) {
    if (!is_map(&node, &MapKernels::multiply)) return false;
    const Node* gate = maker_of(node.operands[1 - side]);
    const bool is_mish = is_map(gate, &MapKernels::tanh);
    if (is_mish) gate = maker_of(gate->operands[0]);
    if (!is_map(gate, is_mish ? &MapKernels::softplus : &MapKernels::sigmoid)) return false;
    if (gate->operands[0] != node.operands[side]) return false;
    node.kind = Map{is_mish ? &MapKernels::mish : &MapKernels::silu};
    node.operands = gate->operands;
    return true;
  }

  bool multiply_add(Node& node, int side) {
    if (!is_map(&node, &MapKernels::add)) return false;
    const Node* factors = maker_of(node.operands[side]);
    if (!is_map(factors, &MapKernels::multiply) || readers_of(factors) != 1) return false;
    node.kind = Map{&MapKernels::multiply_add};
    node.operands = {factors->operands[0], factors->operands[1], node.operands[1 - side]};
    return true;
  }

  void sum_squares(Node& node) {
    auto& reduce = std::get<Reduce>(node.kind);
    Elements& x = node.operands[0];
    const Node* square = first_maker(x);
    if (reduce.kernels != &ProgramKernels::sum || !is_square(square) || readers_of(square) != 1)
      return;
    if (std::ranges::any_of(
            x, [&](Element e) { return is_constant(e) || makers_[e] != makers_[x[0]]; })) {
      return;
    }
    roots_.resize(flow_.size);
    for (std::size_t i = 0; i < square->results.size(); ++i) {
      roots_[square->results[i]] = square->operands[0][i];
    }
    for (Element& element : x) element = roots_[element];
    reduce.kernels = &ProgramKernels::sum_of_squares;
  }

  /// d / sqrt(mean(d^2) + epsilon), where d = x - mean(x).
  bool normalize(Node& node) {
    if (!is_map(&node, &MapKernels::divide)) return false;
    const Node* root = first_maker(node.operands[1]);
    const Node* d = maker_of(node.operands[0]);
    if (!is_map(root, &MapKernels::sqrt) || !is_map(d, &MapKernels::subtract)) return false;
    const Index width = std::ssize(node.results) / std::ssize(root->results);
    const Node* spread = maker_of(root->operands[0]);
    if (maker_of_rows(node.operands[1], width) != root || !is_map(spread, &MapKernels::add))
      return false;

    const int side = is_constant(spread->operands[0].front()) ? 1 : 0;
    const auto epsilon = repeated(spread->operands[1 - side], 1);
    const Node* variance = maker_of(spread->operands[side]);
    const Node* mean = maker_of_rows(d->operands[1], width);
    const auto reduces = [&](const Node* reduce, auto how, const Elements& operand) {
      return is_mean(reduce, width) && std::get<Reduce>(reduce->kind).kernels == how &&
             reduce->operands[0] == operand;
    };
    if (!epsilon || epsilon->front() < 0 || !reduces(mean, &ProgramKernels::sum, d->operands[0]) ||
        !reduces(variance, &ProgramKernels::sum_of_squares, d->results)) {
      return false;
    }
    node.kind = Normalize{epsilon->front(), std::vector<Column>(width)};
    node.operands = {d->operands[0]};
    return true;
  }

  Flow& flow_;
  std::vector<int> makers_;
  /// How many lists have results of each node. It may count one that a rule has since bypassed.
  std::vector<int> readers_;
  Elements roots_;  ///< What each square is the square of.
};

}  // namespace

void fuse(Flow& flow) {
  Fusion fusion(flow);
  for (Node& node : flow.nodes) fusion.apply(node);
}

}  // namespace raggedrnn::detail::plan
