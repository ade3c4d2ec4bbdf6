// Calls the public entry points with shapes, strides and offsets that are mostly right. Each view
// owns exactly the memory that it describes, so a sanitizer sees any access outside it. A refused
// call must have written nothing.
#include <algorithm>
#include <cstdlib>
#include <deque>
#include <vector>

#include "raggedrnn/raggedrnn.h"

namespace raggedrnn {
namespace {

class Scenario {
 public:
  Scenario(const std::uint8_t* data, std::size_t size) : input_(data, size) {}

  void play() {
    try {
      switch (pick(0, 3)) {
        case 0:
          return run_gru();
        case 1:
          return run_stream();
        case 2:
          return run_paddle();
        default:
          return run_small_operator();
      }
    } catch (const std::invalid_argument&) {
      for (const auto& array : memory_) {
        if (std::ranges::count(array, kFill) != std::ssize(array)) std::abort();
      }
    }
  }

 private:
  static constexpr std::uint8_t kFill = 0x3C;  // Small and finite in every type.

  /// Each choice takes one byte of the input, and the least once those have run out.
  Index pick(Index least, Index most) {
    if (input_.empty()) return least;
    const Index byte = input_.front();
    input_ = input_.subspan(1);
    return least + byte % (most - least + 1);
  }
  bool flip() { return pick(0, 1) == 1; }
  bool rarely() { return pick(0, 63) == 63; }
  Index mostly(Index right) { return rarely() ? right + pick(-2, 2) : right; }
  DataType floating() { return static_cast<DataType>(pick(0, 1)); }
  Precision precision() { return static_cast<Precision>(pick(0, 3)); }
  std::string_view isa() { return isas()[pick(0, std::ssize(isas()) - 1)]; }

  View array(Dims shape, DataType type = DataType::f32) {
    if (rarely()) type = static_cast<DataType>(pick(0, 3));
    if (rarely()) shape = Dims(std::span(shape.begin(), pick(0, shape.rank())));
    const Index size = type == DataType::f32 ? 4 : type == DataType::bf16 ? 2 : 1;
    Dims strides = shape;
    Index dense = pick(1, 2), lowest = 0, highest = 0;
    const bool transposed = pick(0, 3) == 3;
    for (int i = 0; i < shape.rank(); ++i) {
      const int axis = transposed ? i : shape.rank() - 1 - i;
      shape[axis] = mostly(shape[axis]);
      strides[axis] = rarely() ? pick(-3, 3) : pick(0, 7) == 7 ? -dense : dense;
      dense *= std::max<Index>(shape[axis], 1);
      (strides[axis] < 0 ? lowest : highest) += std::max<Index>(shape[axis] - 1, 0) * strides[axis];
    }
    auto& bytes = memory_.emplace_back((highest - lowest + 1) * size, kFill);
    return {bytes.data() - lowest * size, type, shape, strides};
  }

  std::optional<View> maybe(const Dims& shape, DataType type = DataType::f32) {
    return flip() ? std::optional(array(shape, type)) : std::nullopt;
  }

  GruCell cell(Index c, Index h) {
    return {array({c, 3 * h}),
            array({h, 3 * h}),
            maybe({3 * h}),
            maybe({3 * h}),
            static_cast<Reset>(pick(1, 2)),
            static_cast<Activation>(pick(0, 1))};
  }

  /// Sets rows_ to the total of the lengths that the offsets should have given.
  std::vector<Index> offsets(Index sequences) {
    std::vector<Index> values{mostly(0)};
    for (Index n = 0; n < sequences; ++n) {
      rows_ += pick(0, 5);
      values.push_back(rarely() ? pick(-128, 127) * (Index{1} << 56) : rows_);
    }
    return values;
  }

  void run_gru() {
    const Index c = pick(1, 20), h = pick(1, 35), n = pick(0, 12), s = pick(0, 5);
    const Gru gru({{cell(c, h), cell(c, h)}, {.backward = cell(2 * h, 3)}}, {precision(), isa()});
    const RunOptions options{
        maybe({n, 2 * h + 3}), maybe({n, 2 * h + 3}), {static_cast<int>(pick(1, 3))}};
    const DataType type = floating();
    if (flip()) {
      const std::vector<Index> values = offsets(n);
      return gru.run(array({rows_, c}, type), Batch::from_offsets(values), array({rows_, 3}, type),
                     options);
    }
    std::vector<Index> values(n);
    for (Index& value : values) rows_ += value = mostly(pick(0, s));
    if (flip()) {
      return gru.run(array({n, s, c}, type), Batch::from_lengths(values), array({n, s, 3}, type),
                     options);
    }
    gru.run(array({rows_, c}, type), Batch::from_batch_sizes(values), array({rows_, 3}, type));
  }

  void run_stream() {
    const Index c = pick(1, 20), h = pick(1, 35), n = pick(1, 12);
    Stream stream(Gru({{cell(c, h)}, {cell(h, h)}}, {precision(), isa()}), mostly(n));
    stream.set_state(array({2 * h}), mostly(n - 1));
    const DataType type = floating();
    stream.step(array({n, c}, type), array({n, h}, type));
  }

  void run_paddle() {
    const Index c = pick(1, 20), h = pick(1, 35), n = pick(0, 12);
    const paddle::Mode mode{precision(), flip(), {63, static_cast<float>(pick(-1, 254))}};
    const paddle::FusionGru op({array({c, 3 * h}), array({h, 3 * h}), maybe({1, 3 * h})},
                               {flip(), flip(), Activation::tanh, mode, isa()});
    const std::vector<Index> values = offsets(n);
    op.run(array({rows_, c}, static_cast<DataType>(mode.data_type)), values,
           array({rows_, h}, op.output_type()), maybe({n, h}));
  }

  void run_small_operator() {
    const Dims shape{pick(0, 4), pick(0, 4), pick(0, 70)};
    const DataType type = floating();
    const View x = array(shape, type);
    const View out = flip() ? x : array(shape, type);
    switch (pick(0, 2)) {
      case 0:
        return cast(x, array(shape, floating()), {isa()});
      case 1:
        return add_n(std::vector<ConstView>{array(shape, type), x, array(shape, type)}, out,
                     {isa()});
      default:
        return layer_norm(x, out,
                          {.scale = maybe({shape[2]}, floating()),
                           .axis = static_cast<int>(pick(-4, 3)),
                           .mean = maybe({shape[0], shape[1]}),
                           .isa = isa()});
    }
  }

  std::span<const std::uint8_t> input_;
  std::deque<std::vector<std::uint8_t>> memory_;
  Index rows_ = 0;
};

}  // namespace
}  // namespace raggedrnn

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  raggedrnn::Scenario(data, size).play();
  return 0;
}
