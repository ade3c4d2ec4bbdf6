// Loads any bytes as a model file. They are also sealed as a body, which gets them past the
// checksum.
#include <cstdlib>
#include <vector>

#include "file/envelope.h"
#include "raggedrnn/raggedrnn.h"

namespace raggedrnn {
namespace {

void load_and_run(std::span<const std::byte> file) {
  std::optional<Rnn> net;
  try {
    net = load(file);
  } catch (const std::invalid_argument&) {
    return;
  }
  if (!std::ranges::equal(net->to_bytes(), file)) std::abort();  // A model has one form.
  const std::vector<float> x(3 * net->input_size(), 1);
  std::vector<float> y(3 * net->output_size());
  net->run({x.data(), {3, net->input_size()}}, {}, {y.data(), {3, net->output_size()}});
}

}  // namespace
}  // namespace raggedrnn

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto bytes = std::as_bytes(std::span(data, size));
  raggedrnn::load_and_run(bytes);
  constexpr std::size_t kHeader = 16, kEnvelope = 20;
  if (size >= kEnvelope)
    raggedrnn::load_and_run(raggedrnn::detail::seal(bytes.subspan(kHeader, size - kEnvelope)));
  return 0;
}
