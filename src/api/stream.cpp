// The public Stream: validation, then the engine or a plan.
#include "raggedrnn/stream.h"

#include <utility>
#include <variant>

#include "api/loading.h"
#include "engine/layer_stream.h"
#include "plan/flat.h"
#include "threads/team.h"
#include "views/checks.h"
#include "views/errors.h"
#include "views/slots.h"

namespace raggedrnn {

using namespace detail;

namespace {

Index checked_batch(Index batch) {
  if (batch < 1 || batch > kMaxSlots) fail("batch: expected 1 to ", kMaxSlots, ", got ", batch);
  return batch;
}

/// [slots, width] as [slots, 1, width].
template <class Void>
BasicView<Void> as_one_step(const BasicView<Void>& view) {
  return {view.data(),
          view.type(),
          {view.shape()[0], 1, view.shape()[1]},
          {view.strides()[0], 0, view.strides()[1]}};
}

}  // namespace

class Stream::Impl {
 public:
  template <class Kind, class... Arguments>
  Impl(const auto& model, Index slot_count, std::in_place_type_t<Kind> kind,
       Arguments&&... arguments)
      : batch(slot_count),
        input_shape{batch, model.input_size()},
        output_shape{batch, model.output_size()},
        state_size(model.state_size()),
        slots(batch),
        worker_(kind, std::forward<Arguments>(arguments)...) {}

  /// Calls it with the LayerStream or the FlatStream.
  void use(auto function) {
    if (auto* layers = std::get_if<LayerStream>(&worker_)) return function(*layers);
    function(*std::get_if<plan::FlatStream>(&worker_));
  }

  bool are_plain(const ConstView& x, const View& y, bool in_place) const noexcept {
    return are_plain_rows(x, input_shape[1], y, output_shape[1], in_place);
  }

  static void check_step(const ConstView& x, const ConstView& y, const Dims& x_shape,
                         const Dims& y_shape) {
    check_view("x", x, {DataType::f32, DataType::bf16});
    check_shape("x", x, x_shape);
    check_output("output", y, {x.type()});
    check_shape("output", y, y_shape);
    check_disjoint("output", y, "x", x);
  }

  void check_steps(const ConstView& x, const ConstView& y, Index count) const {
    check_view("x", x, {DataType::f32, DataType::bf16});
    const Index inputs = input_shape[1];
    const bool has_slots = x.rank() == 3 && x.shape()[0] == count;
    const bool is_one = batch == 1 && count == 1;
    if (!(has_slots || (x.rank() == 2 && is_one)) || x.shape()[x.rank() - 1] != inputs) {
      fail("x: expected shape [", count, ", S, ", inputs, "]", is_one ? " or [S, C]" : "", ", got ",
           x.shape());
    }
    Dims shape = x.shape();
    shape[x.rank() - 1] = output_shape[1];
    check_output("output", y, {x.type()});
    check_shape("output", y, shape);
    check_in_place_or_disjoint("output", y, "x", x);
  }

  const Index batch;
  const Dims input_shape;
  const Dims output_shape;
  const Index state_size;
  SlotChecker slots;

 private:
  std::variant<LayerStream, plan::FlatStream> worker_;
};

Stream::Stream(const Rnn& rnn, Index batch, const Threads& threads) {
  checked_batch(batch);
  const std::span<const PackedLayer> layers = rnn.model_->layers();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].directions.back().backward) {
      fail("layer ", i, ": a backward cell cannot stream, since its output depends on frames ",
           "that have not arrived; run whole sequences instead");
    }
  }
  impl_ = std::make_unique<Impl>(rnn, batch, std::in_place_type<LayerStream>, rnn.model_, batch,
                                 Team(threads).whole_crew());
}

Stream::Stream(const Program& program, Index batch, const Threads& threads)
    : impl_(std::make_unique<Impl>(program, checked_batch(batch),
                                   std::in_place_type<plan::FlatStream>, program.loaded_->plan,
                                   batch, threads)) {}

Stream::~Stream() = default;
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;

Index Stream::batch() const noexcept { return impl_->batch; }

void Stream::step(const ConstView& x, const View& y) {
  if (!impl_->are_plain(x, y, false) || x.rank() != 2 || x.shape()[0] != impl_->batch) {
    Impl::check_step(x, y, impl_->input_shape, impl_->output_shape);
  }
  impl_->use([&](auto& worker) { worker.step(x, y); });
}

void Stream::process(const ConstView& x, const View& y) {
  if (!impl_->are_plain(x, y, true) || (x.rank() == 3 ? x.shape()[0] : 1) != impl_->batch) {
    impl_->check_steps(x, y, impl_->batch);
  }
  impl_->use([&](auto& worker) { worker.process(x, y); });
}

void Stream::step(const ConstView& x, const View& y, std::span<const Index> slots) {
  impl_->slots.check(slots);
  const Index count = std::ssize(slots);
  Impl::check_step(x, y, {count, impl_->input_shape[1]}, {count, impl_->output_shape[1]});
  impl_->use([&](auto& worker) { worker.process(as_one_step(x), as_one_step(y), slots); });
}

void Stream::process(const ConstView& x, const View& y, std::span<const Index> slots) {
  impl_->slots.check(slots);
  impl_->check_steps(x, y, std::ssize(slots));
  impl_->use([&](auto& worker) { worker.process(x, y, slots); });
}

void Stream::get_state(const View& state) const {
  check_output("state", state, {DataType::f32});
  check_shape("state", state, {batch(), impl_->state_size});
  for (Index slot = 0; slot < batch(); ++slot) {
    impl_->use([&](auto& worker) {
      worker.get_state(slot, last_axis(state).at(slot * state.strides()[0]));
    });
  }
}

void Stream::set_state(const ConstView& state) {
  check_view("state", state, {DataType::f32});
  check_shape("state", state, {batch(), impl_->state_size});
  for (Index slot = 0; slot < batch(); ++slot) {
    impl_->use([&](auto& worker) {
      worker.set_state(slot, last_axis(state).at(slot * state.strides()[0]));
    });
  }
}

void Stream::reset() noexcept {
  for (Index slot = 0; slot < batch(); ++slot)
    impl_->use([&](auto& worker) { worker.reset(slot); });
}

void Stream::get_state(const View& state, Index slot) const {
  impl_->slots.check(slot);
  check_output("state", state, {DataType::f32});
  check_shape("state", state, {impl_->state_size});
  impl_->use([&](auto& worker) { worker.get_state(slot, last_axis(state)); });
}

void Stream::set_state(const ConstView& state, Index slot) {
  impl_->slots.check(slot);
  check_view("state", state, {DataType::f32});
  check_shape("state", state, {impl_->state_size});
  impl_->use([&](auto& worker) { worker.set_state(slot, last_axis(state)); });
}

void Stream::reset(Index slot) {
  impl_->slots.check(slot);
  impl_->use([&](auto& worker) { worker.reset(slot); });
}

}  // namespace raggedrnn
