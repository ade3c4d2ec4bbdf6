#include "raggedrnn/stream.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "engine/model.h"
#include "engine/recurrence.h"
#include "runtime/float_mode.h"
#include "runtime/team.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {

using namespace detail;

/// A Recurrence for each layer, which lives as long as the stream. A layer reads its input straight
/// from the state of the one before.
class Stream::Impl {
 public:
  Impl(std::shared_ptr<const Model> model, Index batch, Crew crew)
      : input_shape{batch, model->input_size()},
        output_shape{batch, model->output_size()},
        model_(std::move(model)),
        batch_(batch),
        x_offsets_(batch),
        y_offsets_(batch) {
    Arena measure;
    lay_out(measure, crew);
    // Touching every page now keeps page faults out of the first steps.
    memory_ = Buffer(measure.used());
    std::fill_n(memory_.data(), memory_.size(), std::byte{0});
    Arena arena(memory_.data());
    lay_out(arena, crew);
  }

  const Model& model() const noexcept { return *model_; }
  Index batch() const noexcept { return batch_; }

  void step(const ConstView& x, const View& y) {
    const FlushSubnormals flush;
    const auto slots = static_cast<int>(batch_);
    for (Index slot = 0; slot < slots; ++slot) {
      x_offsets_[slot] = slot * x.strides()[0];
      y_offsets_[slot] = slot * y.strides()[0];
    }
    // The last layer's weights were read last, so they are the likeliest to be in the cache still.
    for (Index i = std::ssize(layers_) - 1; i >= 0; --i) layers_[i].begin_step(slots);
    ConstStrided input = last_axis(x);
    const Index* input_offsets = x_offsets_.data();
    for (Recurrence& layer : layers_) {
      layer.multiply_inputs(input, input_offsets, slots);
      layer.step(slots, &layer == &layers_.back() ? last_axis(y) : kNoOutput, y_offsets_.data());
      input = layer.outputs();
      input_offsets = layer.output_offsets();
    }
  }

  void get_state(Index slot, Strided to) const noexcept {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const Strided output = to.at(forward(i).state_column * to.stride);
      layers_[i].get_output(slot, output);
      layers_[i].get_memory(slot, output.at(forward(i).cell.outputs * to.stride));
    }
  }

  void set_state(Index slot, ConstStrided from) noexcept {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      const ConstStrided output = from.at(forward(i).state_column * from.stride);
      layers_[i].clear_state(slot);
      layers_[i].set_output(slot, output);
      layers_[i].set_memory(slot, output.at(forward(i).cell.outputs * from.stride));
    }
  }

  void reset(Index slot) noexcept {
    for (Recurrence& layer : layers_) layer.clear_state(slot);
  }

  void check_slot(Index slot) const {
    if (slot < 0 || slot >= batch_) fail("slot: expected 0 to ", batch_ - 1, ", got ", slot);
  }

  const Dims input_shape;
  const Dims output_shape;

 private:
  const Direction& forward(std::size_t layer) const noexcept {
    return model_->layers()[layer].directions.front();
  }

  void lay_out(Arena& arena, Crew crew) {
    layers_.clear();
    for (const PackedLayer& layer : model_->layers()) {
      layers_.emplace_back(layer.directions.front().cell, Recurrence::Capacity{batch_, batch_},
                           crew, arena);
    }
  }

  std::shared_ptr<const Model> model_;
  Index batch_;
  std::vector<Index> x_offsets_;
  std::vector<Index> y_offsets_;
  Buffer memory_;
  std::vector<Recurrence> layers_;
};

Stream::Stream(const Rnn& rnn, Index batch, const Threads& threads) {
  if (batch < 1 || batch > kMaxSlots) fail("batch: expected 1 to ", kMaxSlots, ", got ", batch);
  const std::span<const PackedLayer> layers = rnn.model_->layers();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].directions.back().backward) {
      fail("layer ", i, ": a backward cell cannot stream, since its output depends on frames ",
           "that have not arrived; run whole sequences instead");
    }
  }
  impl_ = std::make_unique<Impl>(rnn.model_, batch, Team(threads).whole_crew());
}

Stream::~Stream() = default;
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;

Index Stream::batch() const noexcept { return impl_->batch(); }

void Stream::step(const ConstView& x, const View& y) {
  check_view("x", x, {DataType::f32, DataType::bf16});
  check_shape("x", x, impl_->input_shape);
  const ConstView output = y;
  check_output("output", output, {x.type()});
  check_shape("output", output, impl_->output_shape);
  check_disjoint("output", output, "x", x);
  impl_->step(x, y);
}

void Stream::get_state(const View& state) const {
  check_output("state", state, {DataType::f32});
  check_shape("state", state, {batch(), impl_->model().state_size()});
  for (Index slot = 0; slot < batch(); ++slot) {
    impl_->get_state(slot, last_axis(state).at(slot * state.strides()[0]));
  }
}

void Stream::set_state(const ConstView& state) {
  check_view("state", state, {DataType::f32});
  check_shape("state", state, {batch(), impl_->model().state_size()});
  for (Index slot = 0; slot < batch(); ++slot) {
    impl_->set_state(slot, last_axis(state).at(slot * state.strides()[0]));
  }
}

void Stream::reset() noexcept {
  for (Index slot = 0; slot < batch(); ++slot) impl_->reset(slot);
}

void Stream::get_state(const View& state, Index slot) const {
  impl_->check_slot(slot);
  check_output("state", state, {DataType::f32});
  check_shape("state", state, {impl_->model().state_size()});
  impl_->get_state(slot, last_axis(state));
}

void Stream::set_state(const ConstView& state, Index slot) {
  impl_->check_slot(slot);
  check_view("state", state, {DataType::f32});
  check_shape("state", state, {impl_->model().state_size()});
  impl_->set_state(slot, last_axis(state));
}

void Stream::reset(Index slot) {
  impl_->check_slot(slot);
  impl_->reset(slot);
}

}  // namespace raggedrnn
