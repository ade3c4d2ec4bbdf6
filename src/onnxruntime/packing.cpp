#include "onnxruntime/packing.h"

#include <algorithm>
#include <array>
#include <functional>
#include <list>
#include <mutex>
#include <string_view>
#include <vector>

#include "platform/float_mode.h"
#include "platform/isa.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

Index gates_of(Kind kind) { return kind == Kind::lstm ? 4 : kind == Kind::gru ? 3 : 1; }

void check_shapes(const Recipe& recipe, const NodeWeights& weights) {
  const auto& [w, r, b, p] = weights;
  if (!w || !r || w->shape.rank() != 3 || r->shape.rank() != 3) {
    detail::fail("W, R: expected 3 dimensions");
  }
  const Index d = recipe.directions();
  const Index h = r->shape[2];
  const Index columns = gates_of(recipe.kind) * std::min(h, kMaxWidth);
  expect_shape("R", *r, {d, columns, h});
  expect_shape("W", *w, {d, columns, w->shape[2]});
  if (b) expect_shape("B", *b, {d, 2 * columns});
  if (p) expect_shape("P", *p, {d, 3 * h});
}

/// Makes cells, and owns the arrays that had to be rearranged for them.
class CellReader {
 public:
  CellReader(const Recipe& recipe, const NodeWeights& weights)
      : recipe_(recipe),
        weights_(weights),
        units_(weights.r->shape[2]),
        columns_(weights.r->shape[1]) {}

  Cell cell(Index d) {
    const ConstView w = matrix(*weights_.w, d);
    const ConstView u = matrix(*weights_.r, d);
    const auto [activation, slope] = recipe_.functions[d];
    const GateActivation gates = slope ? GateActivation(HardSigmoid{*slope}) : Sigmoid{};
    if (recipe_.kind == Kind::rnn) return ElmanCell{w, u, summed_bias(d), activation};
    if (recipe_.kind == Kind::gru) {
      const Reset reset = recipe_.reset_after ? Reset::after : Reset::before;
      return GruCell{w, u, bias(2 * d), bias(2 * d + 1), reset, activation, gates};
    }
    return LstmCell{w, u, summed_bias(d), peepholes(d), {}, recipe_.clip, activation, gates};
  }

 private:
  /// From blocks of `size` values in ONNX's order of gates to ours. Only an LSTM's differ.
  const float* in_our_order(const float* theirs, Index size,
                            std::initializer_list<Index> places = {0, 2, 3, 1}) {
    if (recipe_.kind != Kind::lstm) return theirs;
    std::vector<float>& ours = arrays_.emplace_back();
    ours.reserve(size * places.size());
    for (const Index place : places)
      ours.insert(ours.end(), theirs + place * size, theirs + (place + 1) * size);
    // f = 1 - i, and both kinds of gate activation have s(-a) = 1 - s(a).
    if (recipe_.input_forget)
      std::transform(ours.data(), ours.data() + size, ours.data() + size, std::negate());
    return ours.data();
  }

  ConstView matrix(const Tensor& tensor, Index d) {
    const Index rows = tensor.shape[2];
    return {in_our_order(tensor.floats() + d * columns_ * rows, units_ * rows),
            {rows, columns_},
            {1, rows}};
  }

  std::optional<ConstView> bias(Index number) const {
    if (!weights_.b) return std::nullopt;
    return ConstView(weights_.b->floats() + number * columns_, {columns_});
  }

  std::optional<ConstView> summed_bias(Index d) {
    if (!weights_.b) return std::nullopt;
    const float* first = weights_.b->floats() + 2 * d * columns_;
    float* sum = arrays_.emplace_back(columns_).data();
    std::transform(first, first + columns_, first + columns_, sum, std::plus());
    return ConstView(in_our_order(sum, units_), {columns_});
  }

  std::optional<ConstView> peepholes(Index d) {
    if (!weights_.p) return std::nullopt;
    return ConstView(in_our_order(weights_.p->floats() + d * 3 * units_, units_, {0, 2, 1}),
                     {3 * units_});
  }

  const Recipe& recipe_;
  const NodeWeights& weights_;
  Index units_;
  Index columns_;
  std::list<std::vector<float>> arrays_;
};

Rnn model_of(const Recipe& recipe, const NodeWeights& weights) {
  const detail::PlainArithmetic mode;
  CellReader reader(recipe, weights);
  RnnLayer layer;
  if (recipe.direction != Direction::reverse) layer.forward = reader.cell(0);
  if (recipe.direction != Direction::forward) layer.backward = reader.cell(recipe.directions() - 1);
  return Rnn({layer}, {.precision = recipe.precision, .keeps_plain_weights = false});
}

/// W, R, B and P. One that is left out is empty.
std::array<std::string_view, 4> bytes_of(const NodeWeights& weights) {
  const auto bytes = [](const std::optional<Tensor>& tensor) {
    if (!tensor) return std::string_view();
    return std::string_view(static_cast<const char*>(tensor->data),
                            detail::element_count(tensor->shape) * sizeof(float));
  };
  return {bytes(weights.w), bytes(weights.r), bytes(weights.b), bytes(weights.p)};
}

}  // namespace

void expect_shape(const char* name, const Tensor& tensor, const Dims& shape) {
  if (tensor.shape != shape) detail::fail(name, ": expected shape ", shape, ", got ", tensor.shape);
}

std::shared_ptr<const PackedNode> packed_node(const Recipe& recipe, const NodeWeights& weights) {
  static std::mutex mutex;
  static std::vector<std::weak_ptr<const PackedNode>> known;
  check_shapes(recipe, weights);
  const std::string_view isa = detail::find_isa({}).name;
  const auto bytes = bytes_of(weights);

  const std::scoped_lock lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.expired(); });
  for (const auto& entry : known) {
    auto other = entry.lock();
    // With equal recipes, equal numbers of bytes imply equal shapes.
    if (other && other->recipe == recipe && other->model.isa() == isa &&
        std::ranges::equal(other->weights, bytes)) {
      return other;
    }
  }
  auto node = std::make_shared<PackedNode>(PackedNode{recipe, {}, model_of(recipe, weights)});
  std::ranges::copy(bytes, node->weights.begin());
  known.emplace_back(node);
  return node;
}

}  // namespace raggedrnn::onnxruntime
