#include "engine/layer_stream.h"

#include <algorithm>
#include <utility>

#include "kernels/tuning.h"
#include "platform/float_mode.h"
#include "threads/interruption.h"

namespace raggedrnn::detail {

LayerStream::LayerStream(std::shared_ptr<const Model> model, Index batch, Crew crew)
    : model_(std::move(model)),
      batch_(batch),
      most_steps_(std::max<Index>(tuning::kStreamRows / batch, 1)),
      x_offsets_(batch * most_steps_),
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
  if (batch == 1 && LoneModel::suits(*model_)) {
    lone_.emplace(*model_, std::get<Recurrence>(stages_.front()).state(0));
  }
}

inline bool LayerStream::runs_lone(const ConstView& x) const noexcept {
  const int last = x.rank() - 1;
  return lone_ && x.type() == DataType::f32 && (x.shape()[last] == 1 || x.strides()[last] == 1);
}

void LayerStream::lay_out(Arena& arena, Crew crew) {
  const Index rows = most_steps_ * batch_;
  Index widest = 0;
  stages_.clear();
  work_per_row_ = 0;
  for (const PackedLayer& layer : model_->layers()) {
    const PackedCell& cell = layer.directions.front().cell;
    if (cell.is_dense()) {
      stages_.emplace_back(DenseRows(cell, rows, crew, arena));
    } else {
      const Index chosen = std::min(batch_, tuning::kMostGroupSequences);
      stages_.emplace_back(Recurrence(cell, {batch_, rows, chosen}, crew, arena));
    }
    if (layer.target != kModelOutput) widest = std::max(widest, cell.outputs);
    work_per_row_ += cell.work_per_row;
  }
  inner_stride_ = float_stride(widest);
  for (const Port port : {kEvenInner, kOddInner})
    inner_[port] = arena.take<float>(rows * inner_stride_);
  inner_offsets_.space({rows, 1, inner_stride_, 0});
}

void LayerStream::for_each_recurrence(auto visit) noexcept {
  for (std::size_t i = 0; i < stages_.size(); ++i) {
    if (auto* recurrence = std::get_if<Recurrence>(&stages_[i])) {
      visit(*recurrence, model_->layers()[i].directions.front());
    }
  }
}

void LayerStream::step(const ConstView& x, const View& y) {
  const FlushSubnormals flush;
  if (runs_lone(x)) {
    return lone_->take_steps(static_cast<const float*>(x.data()), 0, static_cast<float*>(y.data()),
                             0, 1);
  }
  x_offsets_.space({batch_, 1, x.strides()[0], 0});
  y_offsets_.space({batch_, 1, y.strides()[0], 0});
  advance(last_axis(x), last_axis(y), static_cast<int>(batch_), 1);
}

inline void LayerStream::process_lone(const ConstView& x, const View& y) const {
  constexpr Index kStepsBetweenPolls = 4096;
  const FlushSubnormals flush;
  const int axis = x.rank() - 2;
  const Index steps = x.shape()[axis];
  const auto take_steps = [&](Index first, Index count) {
    lone_->take_steps(static_cast<const float*>(x.data()) + first * x.strides()[axis],
                      x.strides()[axis], static_cast<float*>(y.data()) + first * y.strides()[axis],
                      y.strides()[axis], count);
  };
  if (steps <= kStepsBetweenPolls) return take_steps(0, steps);
  Interruption interruption;
  for (Index done = 0; done < steps; done += kStepsBetweenPolls) {
    take_steps(done, std::min(kStepsBetweenPolls, steps - done));
    if (interruption.poll()) throw Interrupted();
  }
}

void LayerStream::process(const ConstView& x, const View& y) {
  if (runs_lone(x)) return process_lone(x, y);
  Interruption interruption;
  Progress progress(interruption);
  advance_all_steps(x, y, {0, batch_, most_steps_}, progress);
}

void LayerStream::process(const ConstView& x, const View& y, std::span<const Index> slots) {
  Interruption interruption;
  Progress progress(interruption);
  const Index count = std::ssize(slots);
  const Index groups = ceil_div(count, tuning::kMostGroupSequences);
  for (Index n = 0; n < groups; ++n) {
    const Index first = n * count / groups;
    const auto group = slots.subspan(first, (n + 1) * count / groups - first);
    const Index most_steps =
        std::max<Index>(std::min(batch_ * most_steps_, tuning::kStreamRows) / std::ssize(group), 1);
    const auto scatter = [&](Recurrence& layer, const Direction&) { layer.scatter(group); };
    for_each_recurrence([&](Recurrence& layer, const Direction&) { layer.gather(group); });
    try {
      advance_all_steps(x, y, {first, std::ssize(group), most_steps}, progress);
    } catch (...) {
      for_each_recurrence(scatter);
      throw;
    }
    for_each_recurrence(scatter);
  }
}

inline void LayerStream::advance_all_steps(const ConstView& x, const View& y, Share share,
                                           Progress& progress) {
  const FlushSubnormals flush;
  const auto [first, slots, most_steps] = share;
  const int axis = x.rank() - 2;
  const Index steps = x.shape()[axis];
  x_offsets_.space({slots, most_steps, x.strides()[0], steps > 1 ? x.strides()[axis] : 0});
  y_offsets_.space({slots, most_steps, y.strides()[0], steps > 1 ? y.strides()[axis] : 0});
  for (Index done = 0; done < steps; done += most_steps) {
    advance(last_axis(x).at(first * x.strides()[0] + done * x.strides()[axis]),
            last_axis(y).at(first * y.strides()[0] + done * y.strides()[axis]),
            static_cast<int>(slots), static_cast<int>(std::min(most_steps, steps - done)));
    if (progress.stop_after(slots * most_steps * work_per_row_)) throw Interrupted();
  }
}

/// All of these steps' input is read before any of their output is written.
void LayerStream::advance(ConstStrided x, Strided y, int slots, int steps) {
  const int rows = steps * slots;
  // The last layer's weights were read last, so they are the likeliest to be in the cache still.
  for (auto stage = stages_.rbegin(); steps == 1 && stage != stages_.rend(); ++stage) {
    if (auto* recurrence = std::get_if<Recurrence>(&*stage)) recurrence->begin_step(slots);
  }
  const PackedLayer* layer = model_->layers().data();
  for (auto& stage : stages_) {
    float* const source = inner_[layer->source];
    float* const target = inner_[layer->target];
    const ConstStrided input = source != nullptr ? ConstStrided{source, DataType::f32} : x;
    const Strided output = target != nullptr ? Strided{target, DataType::f32} : y;
    const Index* input_offsets = (source != nullptr ? inner_offsets_ : x_offsets_).data();
    const Index* output_offsets = (target != nullptr ? inner_offsets_ : y_offsets_).data();
    if (auto* recurrence = std::get_if<Recurrence>(&stage)) {
      recurrence->multiply_inputs(input, input_offsets, rows);
      recurrence->take_steps(steps, slots, output, output_offsets);
    } else if (auto* dense = std::get_if<DenseRows>(&stage)) {
      if (source == nullptr || !dense->input().multiply_in_place(source, inner_stride_, rows)) {
        dense->input().multiply(input, input_offsets, rows, nullptr);
      }
      if (layer->addend) dense->add(inner_[*layer->addend], inner_offsets_.data(), rows);
      dense->write(output, output_offsets, rows);
    }
    ++layer;
  }
}

void LayerStream::get_state(Index slot, Strided to) noexcept {
  for_each_recurrence([&](Recurrence& layer, const Direction& direction) {
    const Strided output = to.at(direction.state_column * to.stride);
    layer.get_output(slot, output);
    layer.get_memory(slot, output.at(direction.cell.outputs * to.stride));
  });
}

void LayerStream::set_state(Index slot, ConstStrided from) noexcept {
  for_each_recurrence([&](Recurrence& layer, const Direction& direction) {
    const ConstStrided output = from.at(direction.state_column * from.stride);
    layer.clear_state(slot);
    layer.set_output(slot, output);
    layer.set_memory(slot, output.at(direction.cell.outputs * from.stride));
  });
}

void LayerStream::reset(Index slot) noexcept {
  if (model_->initial_state.empty()) {
    for_each_recurrence([&](Recurrence& layer, const Direction&) { layer.clear_state(slot); });
  } else {
    set_state(slot, {model_->initial_state.data(), DataType::f32});
  }
}

}  // namespace raggedrnn::detail
