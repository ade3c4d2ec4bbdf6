// The public Gru: validation, then the engine.
#include <algorithm>
#include <string>

#include "cells/gru.h"
#include "engine/model.h"
#include "engine/run.h"
#include "engine/schedule.h"
#include "raggedrnn/gru.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

using namespace detail;

std::optional<PlainCell> read_direction(const std::optional<GruCell>& cell, std::size_t layer,
                                        const char* direction) {
  if (!cell) return std::nullopt;
  return read_cell("layer " + std::to_string(layer) + " " + direction + " ", *cell);
}

/// Expects the shape [leading..., the widths of the layers' cells together], or else
/// [leading..., cells, H] if that is the view's rank and every cell has one width H.
void check_cell_columns(std::string_view name, const ConstView& view,
                        std::span<const Index> leading, std::span<const PackedLayer> layers) {
  const Index hidden = layers.front().directions.front().cell.outputs;
  Index cells = 0;
  Index width = 0;
  bool uniform = true;
  for (const PackedLayer& layer : layers) {
    for (const Direction& each : layer.directions) {
      ++cells;
      width += each.cell.outputs;
      uniform = uniform && each.cell.outputs == hidden;
    }
  }
  const bool split = uniform && view.rank() == std::ssize(leading) + 2;
  std::array<Index, 4> shape{};
  auto* end = std::ranges::copy(leading, shape.data()).out;
  if (split) *end++ = cells;
  *end++ = split ? hidden : width;
  check_shape(name, view, Dims(std::span(shape.data(), end)));
}

void check_states(const Model& model, Index sequences, const ConstView& x, const View& y,
                  const RunOptions& options) {
  const auto& initial = options.initial_state;
  const auto& final = options.final_state;
  if (initial) {
    check_view("state", *initial, {DataType::f32});
    check_cell_columns("state", *initial, {&sequences, 1}, model.layers());
    check_disjoint("output", y, "state", *initial);
  }
  if (final) {
    check_output("final state", *final, {DataType::f32});
    check_cell_columns("final state", *final, {&sequences, 1}, model.layers());
    check_disjoint("final state", *final, "x", x);
    check_disjoint("final state", *final, "the output", y);
    if (initial && !same_elements(*initial, *final)) {
      check_disjoint("final state", *final, "state", *initial);
    }
  }
}

}  // namespace

Gru::Gru(const std::vector<Layer>& layers, const GruOptions& options) {
  if (layers.empty() || layers.size() > kMaxLayers) {
    fail("layers: expected 1 to ", kMaxLayers, ", got ", layers.size());
  }
  auto model = std::make_shared<Model>(Arithmetic{options.precision}, options.isa);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const auto forward = read_direction(layers[i].forward, i, "forward");
    model->add_layer(forward, read_direction(layers[i].backward, i, "backward"));
  }
  model_ = std::move(model);
}

void Gru::run(const ConstView& x, const Batch& batch, const View& y,
              const RunOptions& options) const {
  check_view("x", x, {DataType::f32, DataType::bf16});
  if (x.rank() < 2 || x.rank() > 3 || x.shape()[x.rank() - 1] != input_size()) {
    fail("x: expected shape [rows, ", input_size(), "] or [N, S, ", input_size(), "], got ",
         x.shape());
  }
  check_output("output", y, {x.type()});
  check_cell_columns("output", y, {x.shape().begin(), x.shape().end() - 1},
                     model_->layers().last(1));
  check_disjoint("output", y, "x", x);
  const Schedule schedule(batch, x.shape());
  check_states(*model_, std::ssize(schedule.sequences()), x, y, options);
  run_model(*model_, schedule, x, y, options);
}

Index Gru::input_size() const noexcept { return model_->input_size(); }
Index Gru::output_size() const noexcept { return model_->output_size(); }
Index Gru::state_size() const noexcept { return model_->state_size(); }
Precision Gru::precision() const noexcept { return model_->precision(); }
std::string_view Gru::isa() const noexcept { return model_->isa().name; }

}  // namespace raggedrnn
