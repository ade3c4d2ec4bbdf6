#include "raggedrnn/stream.h"

#include <algorithm>
#include <array>
#include <utility>
#include <variant>
#include <vector>

#include "engine/dense_rows.h"
#include "engine/model.h"
#include "engine/recurrence.h"
#include "engine/row_offsets.h"
#include "platform/float_mode.h"
#include "threads/team.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {

using namespace detail;

/// The layers at work, which live as long as the stream. Steps go through all of them a few at a
/// time, so that a call of any length needs the same memory.
class Stream::Impl {
 public:
  Impl(std::shared_ptr<const Model> model, Index batch, Crew crew)
      : input_shape{batch, model->input_size()},
        output_shape{batch, model->output_size()},
        model_(std::move(model)),
        batch_(batch),
        most_steps_(std::max<Index>(kRowsAtOnce / batch, 1)),
        x_offsets_(batch, most_steps_),
        y_offsets_(x_offsets_),
        inner_offsets_(x_offsets_) {
    Arena measure;
    lay_out(measure, crew);
    // Touching every page now keeps page faults out of the first steps.
    memory_ = Buffer(measure.used());
    std::fill_n(memory_.data(), memory_.size(), std::byte{0});
    Arena arena(memory_.data());
    lay_out(arena, crew);
    for (Index slot = 0; slot < batch; ++slot) reset(slot);
  }

  const Model& model() const noexcept { return *model_; }
  Index batch() const noexcept { return batch_; }

  void step(const ConstView& x, const View& y) {
    const FlushSubnormals flush;
    x_offsets_.space(x.strides()[0], 0);
    y_offsets_.space(y.strides()[0], 0);
    advance(last_axis(x), last_axis(y), 1);
  }

  void process(const ConstView& x, const View& y) {
    const FlushSubnormals flush;
    const int axis = x.rank() - 2;
    const Index steps = x.shape()[axis];
    x_offsets_.space(x.strides()[0], steps > 1 ? x.strides()[axis] : 0);
    y_offsets_.space(y.strides()[0], steps > 1 ? y.strides()[axis] : 0);
    Interruption interruption;
    Progress progress(interruption);
    for (Index done = 0; done < steps; done += most_steps_) {
      if (done > 0 && progress.stop_after(work_at_once_)) throw Interrupted();
      advance(last_axis(x).at(done * x.strides()[axis]), last_axis(y).at(done * y.strides()[axis]),
              static_cast<int>(std::min(most_steps_, steps - done)));
    }
  }

  void get_state(Index slot, Strided to) noexcept {
    for_each_recurrence([&](Recurrence& layer, const Direction& direction) {
      const Strided output = to.at(direction.state_column * to.stride);
      layer.get_output(slot, output);
      layer.get_memory(slot, output.at(direction.cell.outputs * to.stride));
    });
  }

  void set_state(Index slot, ConstStrided from) noexcept {
    for_each_recurrence([&](Recurrence& layer, const Direction& direction) {
      const ConstStrided output = from.at(direction.state_column * from.stride);
      layer.clear_state(slot);
      layer.set_output(slot, output);
      layer.set_memory(slot, output.at(direction.cell.outputs * from.stride));
    });
  }

  void reset(Index slot) noexcept {
    if (!model_->initial_state.empty())
      return set_state(slot, {model_->initial_state.data(), DataType::f32});
    for_each_recurrence([&](Recurrence& layer, const Direction&) { layer.clear_state(slot); });
  }

  void check_slot(Index slot) const {
    if (slot < 0 || slot >= batch_) fail("slot: expected 0 to ", batch_ - 1, ", got ", slot);
  }

  const Dims input_shape;
  const Dims output_shape;

 private:
  /// Enough for tall tiles, and few enough that a small cell's sums stay in the L1 cache.
  static constexpr Index kRowsAtOnce = 32;

  /// All of these steps' input is read before any of their output is written.
  void advance(ConstStrided x, Strided y, int steps) {
    const auto slots = static_cast<int>(batch_);
    const int rows = steps * slots;
    // The last layer's weights were read last, so they are the likeliest to be in the cache still.
    for (auto stage = stages_.rbegin(); steps == 1 && stage != stages_.rend(); ++stage) {
      if (auto* layer = std::get_if<Recurrence>(&*stage)) layer->begin_step(slots);
    }
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      const bool is_skip = model_->layers()[i].is_skip;
      const bool is_last = i + 1 == stages_.size();
      float* previous = inner_[(i + 1) % 2];
      const ConstStrided input = i == 0 || is_skip ? x : ConstStrided{previous, DataType::f32};
      const Index* input_offsets = (i == 0 || is_skip ? x_offsets_ : inner_offsets_).data();
      const Strided output = is_last ? y : Strided{inner_[i % 2], DataType::f32};
      const Index* output_offsets = (is_last ? y_offsets_ : inner_offsets_).data();
      if (auto* layer = std::get_if<Recurrence>(&stages_[i])) {
        layer->multiply_inputs(input, input_offsets, rows);
        layer->take_steps(steps, slots, output, output_offsets);
      } else if (auto* dense = std::get_if<DenseRows>(&stages_[i])) {
        if (i == 0 || is_skip || !dense->input().multiply_in_place(previous, inner_stride_, rows)) {
          dense->input().multiply(input, input_offsets, rows, nullptr);
        }
        if (is_skip) dense->add(previous, inner_offsets_.data(), rows);
        dense->write(output, output_offsets, rows);
      }
    }
  }

  void for_each_recurrence(auto visit) noexcept {
    for (std::size_t i = 0; i < stages_.size(); ++i) {
      if (auto* layer = std::get_if<Recurrence>(&stages_[i]))
        visit(*layer, model_->layers()[i].directions.front());
    }
  }

  void lay_out(Arena& arena, Crew crew) {
    const Index rows = most_steps_ * batch_;
    Index widest = 0;
    stages_.clear();
    work_at_once_ = 0;
    for (const PackedLayer& layer : model_->layers()) {
      const PackedCell& cell = layer.directions.front().cell;
      if (cell.is_dense()) {
        stages_.emplace_back(DenseRows(cell, rows, crew, arena));
      } else {
        stages_.emplace_back(Recurrence(cell, {batch_, rows}, crew, arena));
      }
      if (&layer != &model_->layers().back()) widest = std::max(widest, cell.outputs);
      work_at_once_ += rows * cell.work_per_row;
    }
    inner_stride_ = float_stride(widest);
    inner_ = {arena.take<float>(rows * inner_stride_), arena.take<float>(rows * inner_stride_)};
    inner_offsets_.space(inner_stride_, batch_ * inner_stride_);
  }

  std::shared_ptr<const Model> model_;
  Index batch_;
  Index most_steps_;
  Index work_at_once_ = 0;
  RowOffsets x_offsets_;
  RowOffsets y_offsets_;
  RowOffsets inner_offsets_;
  Buffer memory_;
  Index inner_stride_ = 0;
  std::array<float*, 2> inner_{};  ///< Inner layers write to these in turn.
  std::vector<std::variant<Recurrence, DenseRows>> stages_;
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
