#include "raggedrnn/c_api.h"

#include <array>
#include <limits>
#include <memory>
#include <new>
#include <string_view>
#include <utility>

#include "raggedrnn/stream.h"
#include "views/errors.h"

// NOLINTBEGIN(readability-identifier-naming): they are C's names.
struct raggedrnn_model {
  raggedrnn::Rnn rnn;
};

struct raggedrnn_stream {
  raggedrnn::Stream stream;
  raggedrnn::Index inputs;
  raggedrnn::Index outputs;
};
// NOLINTEND(readability-identifier-naming)

namespace raggedrnn::c_api {
namespace {

/// An array has no destructor, which would keep the library from being unloaded.
constinit thread_local std::array<char, 1024> last_error{};

int failed(int code, std::string_view message) noexcept {
  last_error[message.copy(last_error.data(), last_error.size() - 1)] = '\0';
  return code;
}

int guarded(auto body) noexcept {
  try {
    body();
    return RAGGEDRNN_OK;
  } catch (const std::invalid_argument& error) {
    return failed(RAGGEDRNN_INVALID, error.what());
  } catch (const std::bad_alloc&) {
    return failed(RAGGEDRNN_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(RAGGEDRNN_FAILED, error.what());
  }
}

template <class T>
T& given(const char* name, T* pointer) {
  if (pointer == nullptr) detail::fail(name, ": expected a pointer, got NULL");
  return *pointer;
}

/// `used` is what earlier sizes add up to.
Index size_from(const char* name, std::size_t size, Index used = 0) {
  if (std::cmp_greater(size, std::numeric_limits<Index>::max() - used)) {
    detail::fail(name, ": expected a size that memory can hold, got ", size);
  }
  return static_cast<Index>(size);
}

template <class T>
int create(const char* name, T** result, auto make) noexcept {
  return guarded([&] {
    given(name, result) = nullptr;
    *result = std::make_unique<T>(make()).release();
  });
}

}  // namespace
}  // namespace raggedrnn::c_api

namespace rr = raggedrnn;
namespace api = raggedrnn::c_api;

const char* raggedrnn_last_error() { return api::last_error.data(); }

int raggedrnn_model_load(const void* bytes, size_t size, raggedrnn_model** model) {
  return api::create("model", model, [&] {
    const auto* first = static_cast<const std::byte*>(bytes);
    if (size > 0) api::given("bytes", first);
    return raggedrnn_model{rr::load(std::span(first, size))};
  });
}

int raggedrnn_model_load_file(const char* path, raggedrnn_model** model) {
  return api::create("model", model, [&] {
    const std::string_view text = &api::given("path", path);
    return raggedrnn_model{
        rr::load(std::filesystem::path(std::u8string(text.begin(), text.end())))};
  });
}

void raggedrnn_model_free(raggedrnn_model* model) { delete model; }

size_t raggedrnn_model_input_size(const raggedrnn_model* model) {
  return model != nullptr ? model->rnn.input_size() : 0;
}

size_t raggedrnn_model_output_size(const raggedrnn_model* model) {
  return model != nullptr ? model->rnn.output_size() : 0;
}

size_t raggedrnn_model_state_size(const raggedrnn_model* model) {
  return model != nullptr ? model->rnn.state_size() : 0;
}

double raggedrnn_model_sample_rate(const raggedrnn_model* model) {
  return model != nullptr ? model->rnn.sample_rate().value_or(0) : 0;
}

int raggedrnn_model_run(const raggedrnn_model* model, const float* x, const size_t* lengths,
                        size_t sequences, float* y, const float* initial_state, float* final_state,
                        int threads) {
  return api::guarded([&] {
    const rr::Rnn& rnn = api::given("model", model).rnn;
    if (sequences > 0) api::given("lengths", lengths);
    const rr::Dims states{api::size_from("sequences", sequences), rnn.state_size()};
    std::vector<rr::Index> offsets{0};
    offsets.reserve(sequences + 1);
    for (const std::size_t length : std::span(lengths, sequences)) {
      offsets.push_back(offsets.back() + api::size_from("lengths", length, offsets.back()));
    }
    rr::RunOptions options{.threads = {threads}};
    if (initial_state != nullptr) options.initial_state = rr::ConstView(initial_state, states);
    if (final_state != nullptr) options.final_state = rr::View(final_state, states);
    rnn.run({x, {offsets.back(), rnn.input_size()}}, rr::Batch::from_offsets(offsets),
            {y, {offsets.back(), rnn.output_size()}}, options);
  });
}

int raggedrnn_stream_create(const raggedrnn_model* model, size_t batch, raggedrnn_stream** stream) {
  return api::create("stream", stream, [&] {
    const rr::Rnn& rnn = api::given("model", model).rnn;
    return raggedrnn_stream{rr::Stream(rnn, api::size_from("batch", batch)), rnn.input_size(),
                            rnn.output_size()};
  });
}

void raggedrnn_stream_free(raggedrnn_stream* stream) { delete stream; }

int raggedrnn_stream_process(raggedrnn_stream* stream, const float* x, float* y, size_t steps) {
  return api::guarded([&] {
    auto& [own, inputs, outputs] = api::given("stream", stream);
    const rr::Index count = api::size_from("steps", steps);
    own.process({x, {own.batch(), count, inputs}}, {y, {own.batch(), count, outputs}});
  });
}

int raggedrnn_stream_reset(raggedrnn_stream* stream) {
  return api::guarded([&] { api::given("stream", stream).stream.reset(); });
}
