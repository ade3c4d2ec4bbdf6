// The passes that choose layouts.
#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>

#include "plan/passes.h"
#include "platform/memory.h"

namespace raggedrnn::detail::plan {
namespace {

/// Where each element would lie if the states, the inputs and all results were end to end.
class Positions {
 public:
  explicit Positions(const Flow& flow) : of_(flow.size), seen_in_(flow.size) {
    for (std::size_t i = 0; i < flow.states.size(); ++i) {
      of_[flow.states[i]] = flow.state_addresses[i];
      next_ = std::max(next_, flow.state_addresses[i] + 1);
    }
    place(flow.inputs);
    first_result_ = next_;
  }

  void place(const Elements& elements) {
    for (const Element element : elements) of_[element] = next_++;
  }

  /// Constants come first.
  int operator()(Element element) const { return is_constant(element) ? -1 : of_[element]; }

  /// How well an operand is suited to lead a node. The more, the better.
  struct Merit {
    Index distinct = 0;  ///< A broadcast says little about an order.
    Index results = 0;   ///< States and inputs follow rather than lead.
    Index closeness = 0;

    auto operator<=>(const Merit&) const = default;
  };

  Merit merit_of(const Elements& operand) {
    Merit merit;
    int least = next_;
    int most = 0;
    ++round_;
    for (const Element element : operand) {
      if (is_constant(element) || std::exchange(seen_in_[element], round_) == round_) continue;
      ++merit.distinct;
      merit.results += of_[element] >= first_result_ ? 1 : 0;
      least = std::min(least, of_[element]);
      most = std::max(most, of_[element]);
    }
    merit.closeness = least - most;
    return merit;
  }

 private:
  std::vector<int> of_;
  std::vector<int> seen_in_;
  int next_ = 0;
  int first_result_ = 0;
  int round_ = 0;
};

/// Sorts a node's results, each with its `width` entries of every operand, by the position of the
/// middle one of those in `leader`. A constant stays behind its neighbour.
void sort_by(const Elements& leader, Index width, const Positions& position_of, Node& node) {
  std::vector<std::int64_t> keys(node.results.size());
  std::int64_t position = 0;
  for (Index i = 0; i < std::ssize(keys); ++i) {
    const Element element = leader[i * width + width / 2];
    if (!is_constant(element)) position = position_of(element);
    keys[i] = position << 32 | i;
  }
  if (std::ranges::is_sorted(keys)) return;
  std::ranges::sort(keys);
  const auto reorder = [&](Elements& list, Index each) {
    const Elements old = list;
    auto to = list.begin();
    for (const std::int64_t key : keys) {
      for (Index i = 0; i < each; ++i) *to++ = old[(key & 0xFFFFFFFF) * each + i];
    }
  };
  for (Elements& operand : node.operands) reorder(operand, width);
  reorder(node.results, 1);
}

void follow_in_map(Node& node, Positions& positions) {
  std::vector<Positions::Merit> merits;
  merits.reserve(node.operands.size());
  for (const Elements& operand : node.operands) merits.push_back(positions.merit_of(operand));
  const auto best = std::ranges::max_element(merits);
  if (2 * best->distinct <= std::ssize(node.results)) return;
  sort_by(node.operands[best - merits.begin()], 1, positions, node);
}

void follow_in_reduction(Node& node, Index width, Positions& positions) {
  Elements& x = node.operands[0];
  for (auto row = x.begin(); row != x.end(); row += width) {
    std::ranges::sort(row, row + width, {}, std::cref(positions));
  }
  // Windows that overlap may have the same middle, and would be shuffled into each other.
  if (positions.merit_of(x).distinct == std::ssize(x)) sort_by(x, width, positions, node);
}

/// What a state's element holds: `source`, as it was `age` + 1 frames before.
struct History {
  Element source;
  int age = -1;
};

/// An element that is only ever passed among states counts as its own source.
std::vector<History> histories_of(const Flow& flow) {
  std::vector<int> state_of(flow.size, -1);
  for (int i = 0; i < std::ssize(flow.states); ++i) state_of[flow.states[i]] = i;
  const auto earlier = [&](int i) {
    return is_constant(flow.next_states[i]) ? -1 : state_of[flow.next_states[i]];
  };
  std::vector<History> histories(flow.states.size());
  std::vector<int> path;
  for (int first = 0; first < std::ssize(histories); ++first) {
    int i = first;
    for (; i >= 0 && histories[i].age < 0; i = earlier(i)) {
      histories[i] = {earlier(i) < 0 ? flow.next_states[i] : flow.states[i], 0};
      path.push_back(i);
    }
    for (; !path.empty(); i = path.back(), path.pop_back()) {
      if (i < 0 || histories[i].source == flow.states[i]) continue;
      histories[path.back()] = {histories[i].source, histories[i].age + 1};
    }
  }
  return histories;
}

}  // namespace

void follow_operands(Flow& flow) {
  Positions positions(flow);
  for (Node& node : flow.nodes) {
    if (std::holds_alternative<Map>(node.kind)) follow_in_map(node, positions);
    if (const auto* reduce = std::get_if<Reduce>(&node.kind)) {
      follow_in_reduction(node, reduce->width, positions);
    }
    positions.place(node.results);
  }
}

void follow_writers(Flow& flow) {
  Positions position_of(flow);
  for (const Node& node : flow.nodes) position_of.place(node.results);
  const std::vector<int> makers = flow.makers();
  std::vector<std::tuple<int, int, int, int>> order;
  for (const auto [source, age] : histories_of(flow)) {
    const int maker = is_constant(source) ? Flow::kNoNode : makers[source];
    order.emplace_back(maker, -age, position_of(source), static_cast<int>(order.size()));
  }
  std::ranges::sort(order);
  Index address = 0;
  int last_maker = Flow::kNoNode;
  for (const auto& [maker, age, position, i] : order) {
    if (std::exchange(last_maker, maker) != maker) address = round_up(address, kFloatsPerLine);
    flow.state_addresses[i] = static_cast<Address>(address++);
  }
}

}  // namespace raggedrnn::detail::plan
