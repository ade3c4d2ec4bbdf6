#include "onnxruntime/gru_kernel.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "onnxruntime/host_threads.h"
#include "runtime/memory.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

using detail::fail;

/// The enumerator at the position of a text attribute's value. The first is the default.
template <class Enum>
Enum choice(const NodeInfo& node, const char* name,
            std::initializer_list<std::string_view> choices) {
  const std::string value = node.text(name, std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) fail(name, ": the value '", value, "' is unknown");
  return static_cast<Enum>(found - choices.begin());
}

void expect_shape(const char* name, const Tensor& tensor, const Dims& shape) {
  if (tensor.shape != shape) fail(name, ": expected shape ", shape, ", got ", tensor.shape);
}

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

GruKernel::GruKernel(const NodeInfo& node)
    : direction_(choice<Direction>(node, "direction", {"forward", "reverse", "bidirectional"})),
      directions_(direction_ == Direction::bidirectional ? 2 : 1),
      batch_first_(node.integer("layout", 0) != 0),
      reset_(node.integer("linear_before_reset", 0) != 0 ? Reset::after : Reset::before),
      activations_{choice<Activation>(node, "forward_activation", {"tanh", "relu"}),
                   choice<Activation>(node, "reverse_activation", {"tanh", "relu"})},
      precision_(choice<Precision>(node, "precision", {"f32", "bf16", "int8"})) {
  // raggedrnn.onnx.session vouches for weights that the runtime does not call constant, such as
  // those of an outer graph. They are read from the first run.
  if (node.integer("pack_on_first_run", 0) != 0) return;
  pack(node.constant(kW, "W"), node.constant(kR, "R"), node.constant(kB, "B"));
}

void GruKernel::pack(const std::optional<Tensor>& w, const std::optional<Tensor>& r,
                     const std::optional<Tensor>& b) {
  if (!w || !r || w->shape.rank() != 3 || r->shape.rank() != 3) fail("W, R: expected 3 dimensions");
  const Index c = w->shape[2];
  const Index h = r->shape[2];
  expect_shape("R", *r, {directions_, 3 * std::min(h, kMaxWidth), h});
  expect_shape("W", *w, {directions_, 3 * h, c});
  if (b) expect_shape("B", *b, {directions_, 6 * h});

  const auto cell = [&](Index d, Activation activation) {
    GruCell result{
        .input_weights = {w->floats() + d * 3 * h * c, {c, 3 * h}, {1, c}},
        .recurrent_weights = {r->floats() + d * 3 * h * h, {h, 3 * h}, {1, h}},
        .reset = reset_,
        .activation = activation,
    };
    if (b) {
      result.bias = ConstView(b->floats() + d * 6 * h, {3 * h});
      result.recurrent_bias = ConstView(b->floats() + d * 6 * h + 3 * h, {3 * h});
    }
    return result;
  };
  Layer layer;
  if (direction_ != Direction::reverse) layer.forward = cell(0, activations_[0]);
  if (direction_ != Direction::forward) layer.backward = cell(directions_ - 1, activations_[1]);
  gru_ = Gru({layer}, {precision_});
  is_packed_ = true;
}

const Gru& GruKernel::packed(const Call& call) {
  if (!is_packed_) {
    const std::scoped_lock lock(packing_);
    if (!is_packed_) pack(call.input(kW, "W"), call.input(kR, "R"), call.input(kB, "B"));
  }
  return *gru_;
}

void GruKernel::compute(OrtKernelContext* context) {
  const Call call(context);
  const Gru& gru = packed(call);
  const Index c = gru.input_size();
  const Index d = directions_;
  const Index h = gru.output_size() / d;
  const Tensor x = call.input(kX, "X").value();
  if (x.shape.rank() != 3 || x.shape[2] != c) {
    fail("X: expected shape ", batch_first_ ? "[N, S, " : "[S, N, ", c, "], got ", x.shape);
  }
  const Index n = x.shape[batch_first_ ? 0 : 1];
  const Index s = x.shape[batch_first_ ? 1 : 0];

  // Each layout's own shapes, and the strides that present them as [N, S, C], [N, S, D, H] and
  // [N, D, H].
  struct Layout {
    Dims x_strides, y_shape, y_strides, state_shape, state_strides;
  };
  const Layout layout =
      batch_first_
          ? Layout{{s * c, c, 1}, {n, s, d, h}, {s * d * h, d * h, h, 1}, {n, d, h}, {d * h, h, 1}}
          : Layout{{c, n * c, 1}, {s, d, n, h}, {h, d * n * h, n * h, 1}, {d, n, h}, {h, n * h, 1}};

  HostThreads host(context, most_threads_seen_);
  RunOptions options{.threads = host.threads()};
  if (const auto initial = call.input(kInitialH, "initial_h")) {
    expect_shape("initial_h", *initial, layout.state_shape);
    options.initial_state = ConstView(initial->floats(), {n, d, h}, layout.state_strides);
  }
  const auto given_lengths = call.input(kSequenceLens, "sequence_lens");
  const auto lengths = given_lengths ? read_lengths(*given_lengths, n, s) : std::vector<Index>();

  float* y = call.output(kY, layout.y_shape);
  float* final_h = call.output(kFinalH, layout.state_shape);
  detail::Buffer unwanted_y;
  if (y == nullptr) {
    unwanted_y = detail::Buffer(detail::array_bytes(n * s, d * h * Index{sizeof(float)}));
    y = reinterpret_cast<float*>(unwanted_y.data());
  }
  if (final_h != nullptr) options.final_state = View(final_h, {n, d, h}, layout.state_strides);
  gru.run({x.floats(), {n, s, c}, layout.x_strides},
          given_lengths ? Batch::from_lengths(lengths) : Batch(),
          {y, {n, s, d, h}, layout.y_strides}, options);
  host.finish();

  // ONNX Runtime ends an empty sequence in zeros, and not in its initial state.
  for (Index i = 0; final_h != nullptr && i < n; ++i) {
    if ((given_lengths ? lengths[i] : s) > 0) continue;
    for (Index j = 0; j < d; ++j) {
      std::fill_n(final_h + i * layout.state_strides[0] + j * layout.state_strides[1], h, 0.0F);
    }
  }
}

}  // namespace raggedrnn::onnxruntime
