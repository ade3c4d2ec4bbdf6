#include "raggedrnn/c_api.h"

#include <algorithm>
#include <array>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "api/c_errors.h"
#include "api/c_model.h"
#include "matrix/arithmetic.h"
#include "raggedrnn/stream.h"
#include "views/errors.h"

// NOLINTNEXTLINE(readability-identifier-naming): it is C's name.
struct raggedrnn_stream {
  raggedrnn::Stream stream;
  raggedrnn::c_api::RowSizes sizes;
  std::vector<raggedrnn::Index> chosen;  ///< Room for a list of all slots.
};

namespace raggedrnn::c_api {
namespace {

/// An array has no destructor, which would keep the library from being unloaded.
constinit thread_local std::array<char, 1024> last_error{};

/// `used` is what earlier sizes add up to.
Index size_from(const char* name, std::size_t size, Index used = 0) {
  if (std::cmp_greater(size, std::numeric_limits<Index>::max() - used)) {
    detail::fail(name, ": expected a size that memory can hold, got ", size);
  }
  return static_cast<Index>(size);
}

LoadOptions options_from(const raggedrnn_load_options* options) {
  LoadOptions result;
  if (options != nullptr && options->isa != nullptr) result.isa = options->isa;
  if (options != nullptr && options->precision != nullptr) {
    result.precision = detail::precision_named(options->precision);
  }
  return result;
}

}  // namespace

int failed(int code, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return code;
}

}  // namespace raggedrnn::c_api

namespace rr = raggedrnn;
namespace api = raggedrnn::c_api;

const char* raggedrnn_version() { return RAGGEDRNN_VERSION; }
const char* raggedrnn_last_error() { return api::last_error.data(); }

int raggedrnn_model_load(const void* bytes, size_t size, raggedrnn_model** model) {
  return raggedrnn_model_load_with_options(bytes, size, nullptr, model);
}

int raggedrnn_model_load_file(const char* path, raggedrnn_model** model) {
  return raggedrnn_model_load_file_with_options(path, nullptr, model);
}

int raggedrnn_model_load_with_options(const void* bytes, size_t size,
                                      const raggedrnn_load_options* options,
                                      raggedrnn_model** model) {
  return api::create("model", model, [&] {
    const auto* first = static_cast<const std::byte*>(bytes);
    if (size > 0) api::given("bytes", first);
    return raggedrnn_model(rr::detail::unseal({first, size}), api::options_from(options));
  });
}

int raggedrnn_model_load_file_with_options(const char* path, const raggedrnn_load_options* options,
                                           raggedrnn_model** model) {
  return api::create("model", model, [&] {
    const std::string_view text = &api::given("path", path);
    return raggedrnn_model(rr::detail::read_body(std::u8string(text.begin(), text.end())),
                           api::options_from(options));
  });
}

void raggedrnn_model_free(raggedrnn_model* model) { delete model; }

size_t raggedrnn_model_input_size(const raggedrnn_model* model) {
  return model != nullptr ? model->sizes.inputs : 0;
}

size_t raggedrnn_model_output_size(const raggedrnn_model* model) {
  return model != nullptr ? model->sizes.outputs : 0;
}

size_t raggedrnn_model_state_size(const raggedrnn_model* model) {
  return model != nullptr ? model->sizes.states : 0;
}

double raggedrnn_model_sample_rate(const raggedrnn_model* model) {
  return model != nullptr ? model->sample_rate : 0;
}

size_t raggedrnn_model_delay(const raggedrnn_model* model) {
  return model != nullptr ? model->delay : 0;
}

const raggedrnn_part* raggedrnn_model_part(const raggedrnn_model* model, int row, size_t index) {
  if (model == nullptr || row < 0 || row >= std::ssize(model->parts)) return nullptr;
  return index < model->parts[row].size() ? &model->parts[row][index] : nullptr;
}

const char* raggedrnn_model_metadata(const raggedrnn_model* model, const char* key) {
  if (model == nullptr || key == nullptr) return nullptr;
  const auto found = model->metadata->find(key);
  return found != model->metadata->end() ? found->second.c_str() : nullptr;
}

const char* raggedrnn_model_metadata_key(const raggedrnn_model* model, size_t index) {
  return model != nullptr && index < model->keys.size() ? model->keys[index] : nullptr;
}

int raggedrnn_model_run(const raggedrnn_model* model, const float* x, const size_t* lengths,
                        size_t sequences, float* y, const float* initial_state, float* final_state,
                        int threads) {
  return api::guarded([&] {
    const api::RowSizes sizes = api::given("model", model).sizes;
    if (sequences > 0) api::given("lengths", lengths);
    const rr::Dims states{api::size_from("sequences", sequences), sizes.states};
    std::vector<rr::Index> offsets{0};
    offsets.reserve(sequences + 1);
    for (const std::size_t length : std::span(lengths, sequences)) {
      offsets.push_back(offsets.back() + api::size_from("lengths", length, offsets.back()));
    }
    rr::RunOptions options{.threads = {threads}};
    if (initial_state != nullptr) options.initial_state = rr::ConstView(initial_state, states);
    if (final_state != nullptr) options.final_state = rr::View(final_state, states);
    const auto run = [&](const auto& kind) {
      kind.run({x, {offsets.back(), sizes.inputs}}, rr::Batch::from_offsets(offsets),
               {y, {offsets.back(), sizes.outputs}}, options);
    };
    std::visit(run, model->kind);
  });
}

int raggedrnn_stream_create(const raggedrnn_model* model, size_t batch, raggedrnn_stream** stream) {
  return raggedrnn_stream_create_with_threads(model, batch, 1, stream);
}

int raggedrnn_stream_create_with_threads(const raggedrnn_model* model, size_t batch, int threads,
                                         raggedrnn_stream** stream) {
  return api::create("stream", stream, [&] {
    const auto stream_of = [&](const auto& kind) {
      return rr::Stream(kind, api::size_from("batch", batch), {threads});
    };
    return raggedrnn_stream{std::visit(stream_of, api::given("model", model).kind), model->sizes,
                            std::vector<rr::Index>(batch)};
  });
}

void raggedrnn_stream_free(raggedrnn_stream* stream) { delete stream; }

int raggedrnn_stream_process(raggedrnn_stream* stream, const float* x, float* y, size_t steps) {
  return api::guarded([&] {
    auto& [own, sizes, chosen] = api::given("stream", stream);
    const rr::Index length = api::size_from("steps", steps);
    own.process({x, {own.batch(), length, sizes.inputs}},
                {y, {own.batch(), length, sizes.outputs}});
  });
}

int raggedrnn_stream_process_slots(raggedrnn_stream* stream, const size_t* slots, size_t count,
                                   const float* x, float* y, size_t steps) {
  return api::guarded([&] {
    auto& [own, sizes, chosen] = api::given("stream", stream);
    if (count > chosen.size()) {
      rr::detail::fail("count: expected at most ", chosen.size(), ", the batch, got ", count);
    }
    if (count > 0) api::given("slots", slots);
    for (std::size_t i = 0; i < count; ++i) chosen[i] = api::size_from("slots", slots[i]);
    const auto rows = static_cast<rr::Index>(count);
    const rr::Index length = api::size_from("steps", steps);
    own.process({x, {rows, length, sizes.inputs}}, {y, {rows, length, sizes.outputs}},
                std::span(chosen).first(count));
  });
}

int raggedrnn_stream_get_state(const raggedrnn_stream* stream, size_t slot, float* state) {
  return api::guarded([&] {
    const auto& [own, sizes, chosen] = api::given("stream", stream);
    own.get_state({state, {sizes.states}}, api::size_from("slot", slot));
  });
}

int raggedrnn_stream_set_state(raggedrnn_stream* stream, size_t slot, const float* state) {
  return api::guarded([&] {
    auto& [own, sizes, chosen] = api::given("stream", stream);
    own.set_state({state, {sizes.states}}, api::size_from("slot", slot));
  });
}

int raggedrnn_stream_reset(raggedrnn_stream* stream) {
  return api::guarded([&] { api::given("stream", stream).stream.reset(); });
}

int raggedrnn_stream_reset_slot(raggedrnn_stream* stream, size_t slot) {
  return api::guarded(
      [&] { api::given("stream", stream).stream.reset(api::size_from("slot", slot)); });
}
