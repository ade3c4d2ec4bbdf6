// Each rule looks at one node and the makers of its operands. Those have the node's own order by
// now, so an operand is the whole result of a node exactly if the two lists are equal.
#include <algorithm>
#include <cmath>
#include <map>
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
  explicit Fusion(Flow& flow)
      : flow_(flow),
        makers_(flow.makers()),
        readers_(flow.nodes.size()),
        ranks_(flow.size),
        seen_in_(flow.size) {
    for (const Node& node : flow.nodes) {
      for (int i = 0; i < std::ssize(node.results); ++i) ranks_[node.results[i]] = i;
    }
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

  /// The columns of a product or a normalization that can take more constants, or null.
  static std::vector<Column>* open_columns(Node& node) {
    if (auto* norm = std::get_if<Normalize>(&node.kind)) return &norm->columns;
    auto* product = std::get_if<Product>(&node.kind);
    const bool is_open = product != nullptr && product->rectifier == Rectifier::none &&
                         all_constant(node.operands[1]);
    return is_open ? &product->columns : nullptr;
  }

  /// For each maker of x, the constant that each of its columns meets. It is NaN for a column that
  /// x leaves out. Empty unless x alone reads those makers, no result twice, and the constants are
  /// finite and the same throughout a column.
  std::map<int, std::vector<float>> constants_by_column(const Elements& x,
                                                        const Elements& constants) {
    std::map<int, std::vector<float>> found;
    std::vector<float>* values = nullptr;
    ++round_;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (is_constant(x[i]) || !is_constant(constants[i])) return {};
      if (const int maker = makers_[x[i]]; i == 0 || maker != makers_[x[i - 1]]) {
        if (maker == Flow::kNoNode || readers_[maker] != 1) return {};
        values = &found[maker];
        if (values->empty()) {
          const std::vector<Column>* columns = open_columns(flow_.nodes[maker]);
          if (columns == nullptr) return {};
          values->assign(columns->size(), NAN);
        }
      }
      const float value = flow_.value_of(constants[i]);
      float& known = (*values)[ranks_[x[i]] % values->size()];
      const bool repeats = std::exchange(seen_in_[x[i]], round_) == round_;
      if (repeats || !std::isfinite(value) || (!std::isnan(known) && known != value)) return {};
      known = value;
    }
    return found;
  }

  /// A bias, a scale or a rectifier, into the products or normalizations that make its operand.
  /// That may be any part of their results, as after a crop or a join.
  bool fold_constant(Node& node, int side) {
    const Elements& x = node.operands[side];
    const Elements& constants = node.operands[1 - side];
    const auto is = [&](Formula formula) { return is_map(&node, formula); };
    const auto zeros =
        std::ranges::count_if(constants, [&](Element e) { return flow_.is_zero(e); });
    void (*change)(Column&, float) = nullptr;
    Rectifier rectifier = Rectifier::none;
    if (is(&MapKernels::add)) {
      change = [](Column& column, float v) { column.bias += v; };
    } else if (is(&MapKernels::multiply)) {
      change = [](Column& column, float v) { column = {column.gain * v, column.bias * v}; };
    } else if (is(&MapKernels::subtract) && side == 0) {
      change = [](Column& column, float v) { column.bias -= v; };
    } else if (is(&MapKernels::divide) && side == 0 && zeros == 0) {
      change = [](Column& column, float v) { column = {column.gain / v, column.bias / v}; };
    } else if (is(&MapKernels::prelu) ? side == 0
                                      : is(&MapKernels::maximum) && zeros == std::ssize(x)) {
      change = [](Column& column, float v) { column.slope = v; };
      rectifier = is(&MapKernels::prelu) ? Rectifier::prelu : Rectifier::relu;
    } else {
      return false;
    }
    const auto found = constants_by_column(x, constants);
    const auto is_norm = [&](const auto& each) {
      return std::holds_alternative<Normalize>(flow_.nodes[each.first].kind);
    };
    if (found.empty() || (rectifier != Rectifier::none && std::ranges::any_of(found, is_norm)))
      return false;

    for (const auto& [maker, values] : found) {
      std::vector<Column>& columns = *open_columns(flow_.nodes[maker]);
      for (std::size_t j = 0; j < columns.size(); ++j) {
        if (!std::isnan(values[j])) change(columns[j], values[j]);
      }
      if (auto* product = std::get_if<Product>(&flow_.nodes[maker].kind))
        product->rectifier = rectifier;
      readers_[maker] = readers_of(&node);
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      const Element result = node.results[i];
      makers_[result] = makers_[x[i]];
      ranks_[result] = ranks_[x[i]];
      flow_.nodes[makers_[result]].results[ranks_[result]] = result;
    }
    node.results.clear();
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
    for (Element& element : x) element = square->operands[0][ranks_[element]];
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
    const Elements& epsilon = spread->operands[1 - side];
    const bool is_one_number =
        is_constant(epsilon[0]) && std::ranges::count(epsilon, epsilon[0]) == std::ssize(epsilon);
    const Node* variance = maker_of(spread->operands[side]);
    const Node* mean = maker_of_rows(d->operands[1], width);
    const auto reduces = [&](const Node* reduce, auto how, const Elements& operand) {
      return is_mean(reduce, width) && std::get<Reduce>(reduce->kind).kernels == how &&
             reduce->operands[0] == operand;
    };
    if (!is_one_number || !(flow_.value_of(epsilon[0]) >= 0) ||
        !reduces(mean, &ProgramKernels::sum, d->operands[0]) ||
        !reduces(variance, &ProgramKernels::sum_of_squares, d->results)) {
      return false;
    }
    node.kind = Normalize{flow_.value_of(epsilon[0]), std::vector<Column>(width)};
    node.operands = {d->operands[0]};
    return true;
  }

  Flow& flow_;
  std::vector<int> makers_;
  /// How many lists have results of each node. It may count one that a rule has since bypassed.
  std::vector<int> readers_;
  std::vector<int> ranks_;  ///< Of each element, among its maker's results.
  std::vector<int> seen_in_;
  int round_ = 0;
};

}  // namespace

void fuse(Flow& flow) {
  Fusion fusion(flow);
  for (Node& node : flow.nodes) fusion.apply(node);
}

}  // namespace raggedrnn::detail::plan
