// The public Program: validation, then its plan.
#include "raggedrnn/program.h"

#include <utility>

#include "api/loading.h"
#include "matrix/arithmetic.h"
#include "plan/flat.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

using namespace detail;

Index size_of_row(std::span<const FramePart> parts) {
  return parts.empty() ? 0 : parts.back().offset + parts.back().size;
}

std::vector<FramePart> end_to_end(const auto& parts) {
  std::vector<FramePart> row;
  row.reserve(parts.size());
  for (const plan::Part& part : parts) {
    row.push_back({part.name, Dims(part.shape), size_of_row(row), part.size});
  }
  return row;
}

Program program_from(const Body& body, const LoadOptions& options) {
  const StoredModel stored = decode_body(body);
  const auto* program = std::get_if<StoredProgram>(&stored.kind);
  if (program == nullptr) fail("the file holds a stack of layers, and no program: use load");
  return LoadedProgram::of(*program, stored.metadata, options);
}

}  // namespace

Program LoadedProgram::of(const StoredProgram& stored, const Metadata& metadata,
                          const LoadOptions& options) {
  const Precision precision = options.precision.value_or(stored.precision);
  check_precision(precision);
  const auto plan = std::make_shared<const plan::Plan>(*stored.graph, precision, options.isa);
  return Program(std::make_shared<const LoadedProgram>(LoadedProgram{
      plan, end_to_end(plan->inputs), end_to_end(plan->outputs), end_to_end(plan->states),
      precision, stored.sample_rate, stored.delay, metadata}));
}

Program::Program(std::shared_ptr<const LoadedProgram> loaded) : loaded_(std::move(loaded)) {}

Program load_program(std::span<const std::byte> bytes, const LoadOptions& options) {
  return program_from(unseal(bytes), options);
}

Program load_program(const std::filesystem::path& path, const LoadOptions& options) {
  return program_from(read_body(path), options);
}

void Program::run(const ConstView& x, const Batch& batch, const View& y,
                  const RunOptions& options) const {
  check_rows(x, input_size());
  Dims shape = x.shape();
  shape[x.rank() - 1] = output_size();
  check_output("output", y, {x.type()});
  check_shape("output", y, shape);
  check_disjoint("output", y, "x", x);
  const Schedule schedule(batch, x.shape());

  const auto& [initial, final, threads, initial_c, final_c] = options;
  if (initial_c || final_c) fail("initial_c and final_c: a program's state has no such part");
  const Dims states{std::ssize(schedule.sequences()), state_size()};
  if (initial) {
    check_view("state", *initial, {DataType::f32});
    check_shape("state", *initial, states);
    check_disjoint("output", y, "state", *initial);
  }
  if (final) {
    check_output("final state", *final, {DataType::f32});
    check_shape("final state", *final, states);
    check_disjoint("final state", *final, "x", x);
    check_disjoint("final state", *final, "the output", y);
    if (initial) check_in_place_or_disjoint("final state", *final, "state", *initial);
  }
  plan::run_batch(*loaded_->plan, schedule, x, y, options);
}

std::span<const FramePart> Program::inputs() const noexcept { return loaded_->inputs; }
std::span<const FramePart> Program::outputs() const noexcept { return loaded_->outputs; }
std::span<const FramePart> Program::states() const noexcept { return loaded_->states; }
Index Program::input_size() const noexcept { return size_of_row(inputs()); }
Index Program::output_size() const noexcept { return size_of_row(outputs()); }
Index Program::state_size() const noexcept { return size_of_row(states()); }
Precision Program::precision() const noexcept { return loaded_->precision; }
std::string_view Program::isa() const noexcept { return loaded_->plan->isa->name; }
std::optional<double> Program::sample_rate() const noexcept { return loaded_->sample_rate; }
Index Program::delay() const noexcept { return loaded_->delay; }
const Metadata& Program::metadata() const noexcept { return loaded_->metadata; }

}  // namespace raggedrnn
