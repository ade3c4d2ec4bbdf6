// ONNX Runtime on the graphs of bench/onnx_model.py, with every tensor allocated beforehand.
#include <onnxruntime_cxx_api.h>
#include <onnxruntime_session_options_config_keys.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "contender.h"

namespace bench {
namespace {

Ort::Session open_session(const Ort::Env& environment, const std::filesystem::path& model,
                          const Settings& settings) {
  Ort::SessionOptions options;
  options.SetGraphOptimizationLevel(ORT_ENABLE_ALL);
  options.SetIntraOpNumThreads(static_cast<int>(settings.number("threads")));
  options.AddConfigEntry(kOrtSessionOptionsConfigAllowIntraOpSpinning, "1");
  options.AddConfigEntry(kOrtSessionOptionsConfigSetDenormalAsZero, "1");
  return {environment, model.c_str(), options};
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::ranges::transform(strings, pointers.begin(), [](const auto& text) { return text.c_str(); });
  return pointers;
}

class OnnxRuntime : public Contender {
 public:
  OnnxRuntime(const std::filesystem::path& directory, const Settings& settings)
      : Contender(directory),
        session_(open_session(environment_, directory / (settings.text("precision") + ".onnx"),
                              settings)) {
    if (problem_.streaming) {
      append_steps();
      return;
    }
    const Index size = settings.number("bucket", std::ssize(problem_.sequences));
    for (const Sequences& bucket : sorted_buckets(problem_.sequences, size)) {
      append_bucket(bucket);
    }
  }

  void run() override {
    for (Call& call : calls_) {
      session_.Run(run_options_, input_keys_.data(), call.inputs.data(), call.inputs.size(),
                   output_keys_.data(), call.outputs.data(), call.outputs.size());
    }
  }

  std::string description() const override {
    return "ONNX Runtime " + Ort::GetVersionString() + ", always on the CPU's best ISA";
  }

 private:
  /// Tensors in the order of the graph's inputs and outputs.
  struct Call {
    std::vector<Ort::Value> inputs;
    std::vector<Ort::Value> outputs;
  };

  /// The bucket is padded and made time-major here, untimed.
  void append_bucket(const Sequences& bucket) {
    const Index steps = longest(bucket);
    const Index batch = std::ssize(bucket);
    const Index directions = problem_.directions;
    Ort::Value x = allocate<float>({steps, batch, problem_.input_size});
    Ort::Value lengths = allocate<std::int32_t>({batch});
    Ort::Value y = allocate<float>({steps, directions, batch, problem_.hidden_size});
    std::fill_n(x.GetTensorMutableData<float>(), steps * batch * problem_.input_size, 0.0F);

    for (Index column = 0; const Sequence& sequence : bucket) {
      lengths.At<std::int32_t>({column}) = static_cast<std::int32_t>(sequence.length);
      for (Index step = 0; step < sequence.length; ++step) {
        const Index row = sequence.first_row + step;
        std::copy_n(problem_.input.row(row), problem_.input_size, &x.At<float>({step, column, 0}));
        for (Index direction = 0; direction < directions; ++direction) {
          output(row, direction) = &y.At<float>({step, direction, column, 0});
        }
      }
      ++column;
    }

    Call& call = calls_.emplace_back();
    call.inputs.push_back(std::move(x));
    if (input_names_.back() == "lengths") call.inputs.push_back(std::move(lengths));
    call.outputs.push_back(std::move(y));
  }

  /// Step t reads row t of a history of states and writes row t + 1, so no state is copied.
  void append_steps() {
    const Index hidden = problem_.hidden_size;
    const Index parts_per_layer = problem_.kind == Kind::lstm ? 2 : 1;  // h, and then c.
    const Index parts = problem_.layers * parts_per_layer;
    history_ = Matrix(problem_.rows() + 1, parts * hidden);
    for (Index step = 0; step < problem_.rows(); ++step) {
      Call& call = calls_.emplace_back();
      call.inputs.push_back(wrap_row(problem_.input.row(step), problem_.input_size));
      for (Index part = 0; part < parts; ++part) {
        call.inputs.push_back(wrap_row(history_.row(step) + part * hidden, hidden));
        call.outputs.push_back(wrap_row(history_.row(step + 1) + part * hidden, hidden));
      }
      output(step, 0) = history_.row(step + 1) + (parts - parts_per_layer) * hidden;
    }
  }

  template <class T>
  Ort::Value allocate(const std::vector<Index>& shape) {
    return Ort::Value::CreateTensor<T>(allocator_, shape.data(), shape.size());
  }

  Ort::Value wrap_row(float* data, Index width) const {
    const std::vector<Index> shape{1, 1, width};
    return Ort::Value::CreateTensor(allocator_.GetInfo(), data, static_cast<std::size_t>(width),
                                    shape.data(), shape.size());
  }

  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_;
  Ort::RunOptions run_options_;
  Ort::AllocatorWithDefaultOptions allocator_;
  std::vector<std::string> input_names_ = session_.GetInputNames();
  std::vector<std::string> output_names_ = session_.GetOutputNames();
  std::vector<const char*> input_keys_ = c_strings(input_names_);
  std::vector<const char*> output_keys_ = c_strings(output_names_);
  Matrix history_;
  std::vector<Call> calls_;
};

}  // namespace

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  return std::make_unique<OnnxRuntime>(problem, settings);
}

}  // namespace bench
