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

/// The position of a text attribute's value among the choices. The first is the default.
int choice(const NodeInfo& node, const char* name,
           std::initializer_list<std::string_view> choices) {
  const std::string value = node.text(name, std::string(*choices.begin()));
  const auto* found = std::ranges::find(choices, value);
  if (found == choices.end()) fail(name, ": the value '", value, "' is unknown");
  return static_cast<int>(found - choices.begin());
}

enum class Direction : std::uint8_t { forward, reverse, bidirectional };

Direction direction_of(const NodeInfo& node) {
  return static_cast<Direction>(choice(node, "direction", {"forward", "reverse", "bidirectional"}));
}

void expect_shape(const char* name, const Tensor& tensor, const Dims& shape) {
  if (tensor.shape != shape) fail(name, ": expected shape ", shape, ", got ", tensor.shape);
}

Gru make_gru(const NodeInfo& node, Index directions) {
  const auto w = node.constant(kW, "W");
  const auto r = node.constant(kR, "R");
  const auto b = node.constant(kB, "B");
  if (!w || !r || w->shape.rank() != 3 || r->shape.rank() != 3) fail("W, R: expected 3 dimensions");
  const Index c = w->shape[2];
  const Index h = r->shape[2];
  expect_shape("R", *r, {directions, 3 * std::min(h, kMaxWidth), h});
  expect_shape("W", *w, {directions, 3 * h, c});
  if (b) expect_shape("B", *b, {directions, 6 * h});

  const auto cell = [&](Index d, const char* activation) {
    GruCell result{
        .input_weights = {w->floats() + d * 3 * h * c, {c, 3 * h}, {1, c}},
        .recurrent_weights = {r->floats() + d * 3 * h * h, {h, 3 * h}, {1, h}},
        .reset = node.integer("linear_before_reset", 0) != 0 ? Reset::after : Reset::before,
        .activation = static_cast<Activation>(choice(node, activation, {"tanh", "relu"})),
    };
    if (b) {
      result.bias = ConstView(b->floats() + d * 6 * h, {3 * h});
      result.recurrent_bias = ConstView(b->floats() + d * 6 * h + 3 * h, {3 * h});
    }
    return result;
  };
  Layer layer;
  if (direction_of(node) != Direction::reverse) layer.forward = cell(0, "forward_activation");
  if (direction_of(node) != Direction::forward) {
    layer.backward = cell(directions - 1, "reverse_activation");
  }
  return Gru({layer}, {static_cast<Precision>(choice(node, "precision", {"f32", "bf16", "int8"}))});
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
    : directions_(direction_of(node) == Direction::bidirectional ? 2 : 1),
      batch_first_(node.integer("layout", 0) != 0),
      gru_(make_gru(node, directions_)) {}

void GruKernel::compute(OrtKernelContext* context) {
  const Call call(context);
  const Index c = gru_.input_size();
  const Index d = directions_;
  const Index h = gru_.output_size() / d;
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
  gru_.run({x.floats(), {n, s, c}, layout.x_strides},
           given_lengths ? Batch::from_lengths(lengths) : Batch(),
           {y, {n, s, d, h}, layout.y_strides}, options);

  // ONNX Runtime ends an empty sequence in zeros, and not in its initial state.
  for (Index i = 0; final_h != nullptr && i < n; ++i) {
    if ((given_lengths ? lengths[i] : s) > 0) continue;
    for (Index j = 0; j < d; ++j) {
      std::fill_n(final_h + i * layout.state_strides[0] + j * layout.state_strides[1], h, 0.0F);
    }
  }
}

}  // namespace raggedrnn::onnxruntime
