#include "onnxruntime/kernel.h"

#include <algorithm>
#include <array>
#include <vector>

#include "onnxruntime/host_threads.h"
#include "platform/memory.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

using detail::fail;

std::vector<Index> read_lengths(const Tensor& tensor, Index sequences, Index steps) {
  expect_shape("sequence_lens", tensor, {sequences});
  const auto* values = static_cast<const std::int32_t*>(tensor.data);
  std::vector<Index> lengths(values, values + sequences);
  for (const Index length : lengths) {
    if (length < 0 || length > steps) {
      fail("sequence_lens: expected 0 to ", steps, ", the steps of X, got ", length);
    }
  }
  return lengths;
}

}  // namespace

Kernel::Kernel(const Recipe& recipe, const NodeInfo& node, bool vouched) : recipe_(recipe) {
  bool complete = true;
  const auto weights = NodeWeights::from([&](Input input, const char* name) {
    if (node.input_name(input).empty()) return std::optional<Tensor>();
    const std::optional<Tensor> tensor = node.constant(input, name);
    if (!tensor && !vouched) fail(name, ": expected a constant");
    complete = complete && tensor;
    return tensor;
  });
  if (complete) shared_ = packed_node(recipe_, weights);
}

const Rnn& Kernel::packed(const Call& call) {
  if (is_settled_) return *model_;
  const std::scoped_lock lock(packing_);
  if (model_) {
    shared_.reset();
    is_settled_ = true;
  } else {
    const auto read = [&](Input input, const char* name) { return call.input(input, name); };
    if (!shared_) shared_ = packed_node(recipe_, NodeWeights::from(read));
    model_ = shared_->model;
  }
  return *model_;
}

void Kernel::compute(OrtKernelContext* context) {
  const Call call(context);
  const Rnn& model = packed(call);
  const Index c = model.input_size();
  const Index d = recipe_.directions();
  const Index h = model.output_size() / d;
  const bool batch_first = recipe_.batch_first;
  const Tensor x = call.input(kX, "X").value();
  if (x.shape.rank() != 3 || x.shape[2] != c) {
    fail("X: expected shape ", batch_first ? "[N, S, " : "[S, N, ", c, "], got ", x.shape);
  }
  const Index n = x.shape[batch_first ? 0 : 1];
  const Index s = x.shape[batch_first ? 1 : 0];

  // Each layout's own shapes, and the strides that present them as [N, S, C], [N, S, D, H] and
  // [N, D, H].
  struct Layout {
    Dims x_strides, y_shape, y_strides, state_shape, state_strides;
  };
  const Layout layout =
      batch_first
          ? Layout{{s * c, c, 1}, {n, s, d, h}, {s * d * h, d * h, h, 1}, {n, d, h}, {d * h, h, 1}}
          : Layout{{c, n * c, 1}, {s, d, n, h}, {h, d * n * h, n * h, 1}, {d, n, h}, {h, n * h, 1}};

  const auto given_lengths = call.input(kSequenceLens, "sequence_lens");
  const auto lengths = given_lengths ? read_lengths(*given_lengths, n, s) : std::vector<Index>();

  // The engine takes an LSTM's h alone only beside a c, so one that the node lacks is made up.
  const auto initial = [&](Input input, const char* name) -> std::optional<ConstView> {
    const std::optional<Tensor> tensor = call.input(input, name);
    if (!tensor) return std::nullopt;
    expect_shape(name, *tensor, layout.state_shape);
    return ConstView(tensor->floats(), {n, d, h}, layout.state_strides);
  };
  HostThreads host(context, census_);
  RunOptions options{.initial_state = initial(kInitialH, "initial_h"),
                     .threads = host.threads(cpus_)};
  const bool has_c = recipe_.kind == Kind::lstm;
  static constexpr float kZero = 0;
  if (has_c)
    options.initial_c =
        initial(kInitialC, "initial_c").value_or(ConstView(&kZero, {n, d, h}, {0, 0, 0}));

  std::array<std::optional<detail::Scratch>, 2> unwanted;
  const auto or_scratch = [](float* output, std::optional<detail::Scratch>& scratch, Index rows,
                             Index width) {
    if (output != nullptr) return output;
    return reinterpret_cast<float*>(
        scratch.emplace(detail::array_bytes(rows, width * Index{sizeof(float)})).data());
  };
  float* y = or_scratch(call.output(kY, layout.y_shape), unwanted[0], n * s, d * h);
  float* final_h = call.output(kFinalH, layout.state_shape);
  float* final_c =
      has_c ? or_scratch(call.output(kFinalC, layout.state_shape), unwanted[1], n, d * h) : nullptr;
  if (final_h != nullptr) options.final_state = View(final_h, {n, d, h}, layout.state_strides);
  if (final_c != nullptr) options.final_c = View(final_c, {n, d, h}, layout.state_strides);
  model.run({x.floats(), {n, s, c}, layout.x_strides},
            given_lengths ? Batch::from_lengths(lengths) : Batch(),
            {y, {n, s, d, h}, layout.y_strides}, options);
  host.finish();

  // ONNX Runtime ends an empty sequence in zeros, and not in its initial state.
  for (Index i = 0; i < n && !recipe_.keeps_empty_state; ++i) {
    if ((given_lengths ? lengths[i] : s) > 0) continue;
    for (float* state : {final_h, final_c}) {
      for (Index j = 0; j < d && state != nullptr; ++j) {
        std::fill_n(state + i * layout.state_strides[0] + j * layout.state_strides[1], h, 0.0F);
      }
    }
  }
}

}  // namespace raggedrnn::onnxruntime
