#include "file/stored_program.h"

#include <cmath>
#include <set>
#include <utility>

#include "file/runs.h"
#include "matrix/arithmetic.h"

namespace raggedrnn::detail {

namespace {

using graph::Graph;

// An operation's sizes, in the order of the file. The graph checks them.

void sizes(auto each, graph::Map& /*map*/) { each(); }
void sizes(auto each, graph::Reduce& reduce) { each(reduce.width); }
void sizes(auto each, graph::Product& p) { each(p.rows, p.groups, p.depth, p.width); }
void sizes(auto each, graph::Recurrence& r) { each(r.steps, r.batch); }

void sizes(auto each, graph::Convolution& c) {
  each(c.batch, c.groups, c.channels, c.width);
  for (graph::Window* w : {&c.down, &c.across}) {
    each(w->inputs, w->outputs, w->taps, w->stride, w->dilation, w->before);
  }
}

void write_kind(FieldWriter& file, graph::Kind kind) {
  file(static_cast<Word>(kind.index()));
  if (const auto* map = std::get_if<graph::Map>(&kind)) {
    file(static_cast<Word>(map->function - graph::kFunctions.data()));
  } else if (const auto* reduce = std::get_if<graph::Reduce>(&kind)) {
    file(reduce->reduction);
  } else if (const auto* recurrence = std::get_if<graph::Recurrence>(&kind)) {
    file(recurrence->cell, recurrence->precision);
  }
  const auto write = [&](auto... each) { file(static_cast<std::int32_t>(each)...); };
  std::visit([&](auto& own) { sizes(write, own); }, kind);
}

void write_graph(FieldWriter& file, const Graph& graph, const std::vector<std::string>& origins) {
  const auto write_port = [&](const graph::Port& port) {
    file(port.name, std::vector<Word>(port.shape.begin(), port.shape.end()));
  };
  const auto constants = std::span(graph.constants()).subspan(1);
  file(static_cast<Word>(graph.values()), ConstView(constants.data(), {std::ssize(constants)}));

  file(static_cast<Word>(graph.inputs().size()));
  Index input_elements = 0;
  for (const graph::Port& port : graph.inputs()) {
    write_port(port);
    input_elements += std::ssize(port.elements);
  }
  if (!graph.operations().empty() && graph.operations().front().first_result != input_elements) {
    fail("graph: a file needs all inputs before the first operation");
  }

  file(static_cast<Word>(graph.operations().size()));
  std::optional<int> last_origin;
  for (const graph::Operation& operation : graph.operations()) {
    const bool is_new = std::exchange(last_origin, operation.origin) != operation.origin;
    file(is_new ? std::optional(origins.at(operation.origin)) : std::nullopt);
    write_kind(file, operation.kind);
    file(static_cast<Word>(operation.operands.size()));
    for (const graph::Elements& operand : operation.operands) write_runs(file, operand);
  }

  file(static_cast<Word>(graph.outputs().size()));
  for (const graph::Port& port : graph.outputs()) {
    write_port(port);
    write_runs(file, port.elements);
  }
  file(static_cast<Word>(graph.states().size()));
  for (const auto [input, output] : graph.states()) {
    file(static_cast<Word>(input), static_cast<Word>(output));
  }
}

graph::Kind read_bare_kind(FieldReader& file, const std::shared_ptr<const StoredArrays>& arrays) {
  switch (file.word("a kind of operation", std::variant_size_v<graph::Kind> - 1)) {
    case 0:
      return graph::Map{&graph::kFunctions[file.word("a function", graph::kFunctions.size() - 1)]};
    case 1:
      return graph::Reduce{static_cast<graph::Reduction>(file.word("a reduction", 255)), 0};
    case 2:
      return graph::Product{};
    case 3:
      return graph::Convolution{};
    default:
      graph::Recurrence recurrence{file.cell(), arrays, 0, 0, {}};
      file(recurrence.precision);
      check_precision(recurrence.precision.value_or(Precision::f32));
      return recurrence;
  }
}

/// The file first states how many values it has at most, so that a wrong size claims no more
/// memory.
Graph read_graph(FieldReader& file, const std::shared_ptr<const StoredArrays>& arrays,
                 std::vector<std::string>& origins) {
  const Index values = file.word("a frame's values", graph::kMostValues);
  Graph graph(values);
  const auto read_port = [&] {
    std::string name;
    std::vector<Word> shape;
    file(name, shape);
    return std::pair(std::move(name), std::vector<Index>(shape.begin(), shape.end()));
  };
  const auto read_sizes = [&](auto&... each) {
    ((each = static_cast<std::int32_t>(file.word("a size"))), ...);
  };

  graph.add_constants(file.values());
  for (Word left = file.word("a count"); left > 0; --left) {
    auto [name, shape] = read_port();
    graph.add_input(std::move(name), std::move(shape));
  }
  for (Word left = file.word("a count of operations", graph::kMostOperations); left > 0; --left) {
    std::optional<std::string> origin;
    file(origin);
    if (origin || origins.empty()) origins.push_back(origin.value_or(""));
    graph::Kind kind = read_bare_kind(file, arrays);
    std::visit([&](auto& own) { sizes(read_sizes, own); }, kind);
    std::vector<graph::Elements> operands(
        file.word("a count of operands", kernels::kMostMapOperands));
    for (Index room = values - graph.values(); graph::Elements& operand : operands) {
      operand = read_runs(file, room);
      room -= std::ssize(operand);
    }
    graph.add(std::move(kind), std::move(operands), static_cast<int>(origins.size() - 1));
  }
  for (Word left = file.word("a count"); left > 0; --left) {
    auto [name, shape] = read_port();
    graph.add_output(std::move(name), std::move(shape), read_runs(file, values - graph.values()));
  }
  for (Word left = file.word("a count"); left > 0; --left) {
    graph.add_state({file.word("an input"), file.word("an output")});
  }
  return graph;
}

void check_names(const std::vector<graph::Port>& ports, const std::vector<FixedInput>& more) {
  std::set<std::string_view> names;
  for (const graph::Port& port : ports) names.insert(port.name);
  for (const FixedInput& input : more) names.insert(input.name);
  if (names.size() != ports.size() + more.size()) malformed("two inputs or outputs have one name");
}

void check_fixed(const FixedInput& input) {
  const std::uint64_t count = input.values.size();
  std::uint64_t size = 1;
  for (const Word length : input.shape) size = std::min(size * length, count + 1);
  if (input.type >= kFixedTypes.size() || input.shape.size() > kMaxRank || size != count) {
    malformed("the type or the shape of the input ", input.name, " is wrong");
  }
}

}  // namespace

void write_program(FieldWriter& file, const StoredProgram& program) {
  file(program.precision, program.sample_rate, program.delay);
  write_graph(file, *program.graph, program.origins);
  file(program.forgets, program.fixed, program.truths);
}

StoredProgram read_program(FieldReader& file, const std::shared_ptr<const StoredArrays>& arrays) {
  StoredProgram program;
  file(program.precision, program.sample_rate);
  check_precision(program.precision);
  if (const double rate = program.sample_rate.value_or(1); !std::isfinite(rate) || rate <= 0) {
    malformed("expected a finite, positive sample rate, got ", rate);
  }
  program.delay = file.word("a delay", INT32_MAX);
  try {
    program.graph = std::make_shared<const Graph>(read_graph(file, arrays, program.origins));
  } catch (const LimitError&) {
    malformed("its frame has more values than it states");
  }
  file(program.forgets, program.fixed, program.truths);

  check_names(program.graph->inputs(), program.fixed);
  check_names(program.graph->outputs(), {});
  std::ranges::for_each(program.fixed, check_fixed);
  std::vector<bool> is_state(program.graph->outputs().size());
  for (const graph::State& state : program.graph->states()) is_state[state.output] = true;
  for (const Word output : program.truths) {
    if (output >= is_state.size() || is_state[output])
      malformed("output ", output, " is no boolean");
  }
  return program;
}

}  // namespace raggedrnn::detail
