#include "plan/plan.h"

#include <algorithm>

#include "kernels/tuning.h"
#include "plan/emit.h"
#include "plan/passes.h"
#include "platform/float_mode.h"

namespace raggedrnn::detail::plan {
namespace {

Flow rewritten(const graph::Graph& graph, const Isa& isa) {
  Flow flow(graph);
  prune(flow);
  follow_operands(flow);
  if (!flow.states.empty()) {
    follow_writers(flow);
    follow_operands(flow);
  }
  fuse(flow);
  prune(flow);
  split_recurrences(flow, isa);
  find_magnitudes(flow);
  return flow;
}

/// For each node, those whose results nothing needs after it.
std::vector<std::vector<int>> last_read_by(const Flow& flow) {
  const std::vector<int> makers = flow.makers();
  const auto count = static_cast<int>(flow.nodes.size());
  std::vector<int> last_reader(count);
  const auto read = [&](const Elements& elements, int reader) {
    for_each_maker(makers, elements, [&](int maker) { last_reader[maker] = reader; });
  };
  for (int n = 0; n < count; ++n) {
    for (const Elements& operand : flow.nodes[n].operands) read(operand, n);
  }
  for (const Elements& output : flow.outputs) read(output, count);
  read(flow.next_states, count);
  std::vector<std::vector<int>> ended(count + 1);
  for (int n = 0; n < count; ++n) ended[last_reader[n]].push_back(n);
  return ended;
}

Index work_of(const Node& node) {
  constexpr Index kCostOfAResult = 8;
  Index work = kCostOfAResult * std::ssize(node.results) + std::ssize(node.operands[0]);
  if (const auto* product = std::get_if<Product>(&node.kind)) {
    work += std::ssize(node.results) * product->depth;
  } else if (const auto* recur = std::get_if<Recur>(&node.kind)) {
    work += std::ssize(node.operands[0]) * (recur->cells.front().outputs + tuning::kGateCost);
  }
  return work;
}

Part part_of(const graph::Port& port) { return {port.name, port.shape, std::ssize(port.elements)}; }

/// Those of the ports that no state names.
std::vector<const graph::Port*> uncarried(const std::vector<graph::Port>& ports,
                                          const graph::Graph& graph,
                                          std::size_t graph::State::* side) {
  std::vector<const graph::Port*> result;
  result.reserve(ports.size());
  for (const graph::Port& port : ports) result.push_back(&port);
  for (const graph::State& state : graph.states()) result[state.*side] = nullptr;
  std::erase(result, nullptr);
  return result;
}

}  // namespace

Plan::Plan(const graph::Graph& graph, Precision precision, std::string_view isa_name)
    : isa(&find_isa(isa_name)) {
  const PlainArithmetic plain;
  Flow flow = rewritten(graph, *isa);
  Emitter emitter(flow, precision, *this);

  for (const graph::State& each : graph.states()) {
    const graph::Port& port = graph.inputs()[each.input];
    StatePart state{part_of(port), {}};
    for (const Element e : port.elements) state.addresses.push_back(emitter.address_of(e));
    states.push_back(std::move(state));
  }
  for (const graph::Port* port : uncarried(graph.inputs(), graph, &graph::State::input)) {
    inputs.push_back(
        {part_of(*port), port->elements.empty() ? 0 : emitter.address_of(port->elements[0])});
  }

  const std::vector<std::vector<int>> ended = last_read_by(flow);
  std::vector<Block> results;
  for (Node& node : flow.nodes) {
    emitter.begin(node.origin);
    std::visit([&](auto& kind) { emit(emitter, node, kind); }, node.kind);
    results.push_back(emitter.end());
    for (const int n : ended[results.size() - 1]) emitter.release(results[n]);
    work += work_of(node);
    node = {};
  }

  emitter.begin(kNoOrigin);
  for (const graph::Port* port : uncarried(graph.outputs(), graph, &graph::State::output)) {
    outputs.push_back({part_of(*port), emit_output(emitter, port->elements)});
  }
  emit_next_states(emitter, flow);
  emitter.finish();
}

Index Plan::frames_per_thread() const noexcept {
  return ceil_div(tuning::kLeastWorkPerThread, work);
}

}  // namespace raggedrnn::detail::plan
