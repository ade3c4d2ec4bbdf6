// Loads any bytes as a model file, and runs what loads. They are also tried with their size and
// checksum repaired, which gets them to the decoder, and a program to the planner.
#include <cstdlib>
#include <optional>
#include <vector>

#include "file/body.h"
#include "raggedrnn/raggedrnn.h"

namespace raggedrnn {
namespace {

/// A few bytes can state a frame that is valid, and takes minutes under the sanitizers.
constexpr Index kMostPlannedValues = 200'000;

void run_stack(const Rnn& net, std::span<const std::byte> file) {
  // A model has one form in its oldest version, but for the order of its metadata.
  const std::vector<std::byte> again = net.to_bytes();
  if (again[8] == file[8] && net.metadata().size() < 2 && !std::ranges::equal(again, file))
    std::abort();
  const std::vector<float> x(3 * net.input_size(), 1);
  std::vector<float> y(3 * net.output_size());
  net.run({x.data(), {3, net.input_size()}}, {}, {y.data(), {3, net.output_size()}});
}

void run_program(const Program& program) {
  const std::vector<float> x(3 * program.input_size(), 1);
  std::vector<float> y(3 * program.output_size()), states(3 * program.state_size(), 1);
  Stream stream(program, 3);
  stream.set_state({states.data(), {3, program.state_size()}});
  stream.step({x.data(), {3, program.input_size()}}, {y.data(), {3, program.output_size()}});
  stream.get_state({states.data(), {3, program.state_size()}});
}

void load_and_run(std::span<const std::byte> file) {
  const std::vector<std::string_view> all = isas();
  const LoadOptions options{.isa = all[file.size() % all.size()]};
  std::optional<Rnn> net;
  std::optional<Program> program;
  try {
    const detail::StoredModel stored = detail::decode_body(detail::unseal(file));
    if (const auto* own = std::get_if<detail::StoredProgram>(&stored.kind); own == nullptr) {
      net = load(file, options);
    } else if (own->graph->values() <= kMostPlannedValues) {
      program = load_program(file, options);
    }
  } catch (const std::invalid_argument&) {
    return;
  }
  if (net) run_stack(*net, file);
  if (program) run_program(*program);
}

}  // namespace
}  // namespace raggedrnn

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  raggedrnn::load_and_run(bytes);
  constexpr std::size_t kVersionAt = 8, kHeader = 16, kChecksum = 4;
  if (size >= kHeader + kChecksum) {
    raggedrnn::load_and_run(raggedrnn::detail::seal(
        {data[kVersionAt], {bytes.begin() + kHeader, bytes.end() - kChecksum}}));
  }
  return 0;
}
