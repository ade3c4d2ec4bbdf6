// The public Stream: validation, then the engine.
#include "raggedrnn/stream.h"

#include "engine/layer_stream.h"
#include "threads/team.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {

using namespace detail;

class Stream::Impl : public LayerStream {
 public:
  using LayerStream::LayerStream;

  void check_slot(Index slot) const {
    if (slot < 0 || slot >= batch()) fail("slot: expected 0 to ", batch() - 1, ", got ", slot);
  }

  const Dims input_shape{batch(), model().input_size()};
  const Dims output_shape{batch(), model().output_size()};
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

void Stream::process(const ConstView& x, const View& y) {
  check_view("x", x, {DataType::f32, DataType::bf16});
  const Index inputs = impl_->input_shape[1];
  const bool has_slots = x.rank() == 3 && x.shape()[0] == batch();
  if (!(has_slots || (x.rank() == 2 && batch() == 1)) || x.shape()[x.rank() - 1] != inputs) {
    fail("x: expected shape [", batch(), ", S, ", inputs, "]", batch() == 1 ? " or [S, C]" : "",
         ", got ", x.shape());
  }
  const ConstView output = y;
  Dims shape = x.shape();
  shape[x.rank() - 1] = impl_->output_shape[1];
  check_output("output", output, {x.type()});
  check_shape("output", output, shape);
  check_in_place_or_disjoint("output", output, "x", x);
  impl_->process(x, y);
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
