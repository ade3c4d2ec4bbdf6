// The public Rnn: validation, then the engine.
#include "raggedrnn/rnn.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "api/loading.h"
#include "cells/dense.h"
#include "cells/plain_cell.h"
#include "engine/model.h"
#include "engine/run.h"
#include "engine/schedule.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

using namespace detail;

std::optional<PlainCell> read_direction(const std::optional<Cell>& cell, std::size_t layer,
                                        const char* direction) {
  if (!cell) return std::nullopt;
  return read_any_cell("layer " + std::to_string(layer) + " " + direction + " ", *cell);
}

bool is_dense(const std::optional<Cell>& cell) {
  return cell && std::holds_alternative<Dense>(*cell);
}

Index output_width(const PackedCell& cell) { return cell.outputs; }
Index memory_width(const PackedCell& cell) { return cell.memory; }
Index state_width(const PackedCell& cell) { return cell.state_width(); }
Index h_width(const PackedCell& cell) { return cell.state_width() - cell.memory; }

/// Expects the shape [leading..., the widths of the layers' cells together], or else
/// [leading..., cells, width] if that is the view's rank and every cell has one width.
void check_cell_columns(std::string_view name, const ConstView& view,
                        std::span<const Index> leading, std::span<const PackedLayer> layers,
                        Index (*width_of)(const PackedCell&)) {
  Index first_width = 0;
  Index cells = 0;
  Index total = 0;
  bool uniform = true;
  for (const PackedLayer& layer : layers) {
    for (const Direction& each : layer.directions) {
      if (width_of != output_width && each.cell.is_dense()) continue;
      if (cells++ == 0) first_width = width_of(each.cell);
      total += width_of(each.cell);
      uniform = uniform && width_of(each.cell) == first_width;
    }
  }
  const bool split = uniform && view.rank() == std::ssize(leading) + 2;
  std::array<Index, 4> shape{};
  auto* end = std::ranges::copy(leading, shape.data()).out;
  if (split) *end++ = cells;
  *end++ = split ? first_width : total;
  check_shape(name, view, Dims(std::span(shape.data(), end)));
}

void check_states(const Model& model, Index sequences, const ConstView& x, const View& y,
                  const RunOptions& options) {
  const auto check_initial = [&](const char* name, const auto& initial, auto width_of) {
    if (!initial) return;
    check_view(name, *initial, {DataType::f32});
    check_cell_columns(name, *initial, {&sequences, 1}, model.layers(), width_of);
    check_disjoint("output", y, name, *initial);
  };
  // A final array may be the very same view as its own initial one, if both have the same form.
  const bool same_form = options.initial_c.has_value() == options.final_c.has_value();
  const auto check_final = [&](const char* name, const auto& final, auto width_of, const auto& own,
                               const auto& other) {
    if (!final) return;
    check_output(name, *final, {DataType::f32});
    check_cell_columns(name, *final, {&sequences, 1}, model.layers(), width_of);
    check_disjoint(name, *final, "x", x);
    check_disjoint(name, *final, "the output", y);
    if (own && !(same_form && same_elements(*own, *final))) {
      check_disjoint(name, *final, "state", *own);
    }
    if (other) check_disjoint(name, *final, "state", *other);
  };
  const auto& [initial, final, threads, initial_c, final_c] = options;
  check_initial("state", initial, initial_c ? h_width : state_width);
  check_initial("initial_c", initial_c, memory_width);
  check_final("final state", final, final_c ? h_width : state_width, initial, initial_c);
  check_final("final_c", final_c, memory_width, initial_c, initial);
  if (final && final_c) check_disjoint("final_c", *final_c, "the final state", *final);
}

Rnn rnn_from(const Body& body, const LoadOptions& options) {
  const StoredModel stored = decode_body(body);
  const auto* stack = std::get_if<StoredStack>(&stored.kind);
  if (stack == nullptr) fail("the file holds a program, and no stack of layers: use load_program");
  return rnn_of(*stack, stored.metadata, options);
}

}  // namespace

Rnn detail::rnn_of(const StoredStack& stored, const Metadata& metadata,
                   const LoadOptions& options) {
  RnnOptions own = stored.options;
  own.precision = options.precision.value_or(own.precision);
  own.isa = options.isa;
  own.metadata = &metadata;
  return Rnn(stored.layers, own);
}

Rnn::Rnn(const std::vector<RnnLayer>& layers, const RnnOptions& options)
    : metadata_(std::make_shared<const Metadata>(options.metadata != nullptr ? *options.metadata
                                                                             : Metadata())),
      sample_rate_(options.sample_rate) {
  if (sample_rate_ && !(std::isfinite(*sample_rate_) && *sample_rate_ > 0)) {
    fail("sample_rate: expected a finite, positive number, got ", *sample_rate_);
  }
  if (layers.empty() || layers.size() > kMaxLayers) {
    fail("layers: expected 1 to ", kMaxLayers, ", got ", layers.size());
  }
  auto model = std::make_shared<Model>(Arithmetic(options.precision), options.isa);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const RnnLayer& layer = layers[i];
    const bool has_more = layer.backward || layer.input_precision || layer.recurrent_precision;
    if (has_more && (is_dense(layer.forward) || is_dense(layer.backward))) {
      fail("layer ", i, ": expected a Dense as the forward cell, and nothing else");
    }
    const auto forward = read_direction(layer.forward, i, "forward");
    // Only the first layer reads raw data, such as a spectrum.
    model->add_layer(forward, read_direction(layer.backward, i, "backward"),
                     {.input = layer.input_precision,
                      .recurrent = layer.recurrent_precision,
                      .guards_input = i == 0 && !layer.input_precision});
  }
  if (options.skip) {
    check_view("skip", *options.skip, {DataType::f32, DataType::bf16});
    model->add_skip(
        dense_cell(read_matrix("skip", *options.skip, model->input_size(), model->output_size())));
  }
  if (options.initial_state) {
    model->initial_state =
        read_weights("initial_state", *options.initial_state, {model->state_size()});
  }
  model_ = std::move(model);
  if (options.keeps_plain_weights)
    unsealed_file_ = std::make_shared<const Body>(encode_body(layers, options));
}

std::vector<std::byte> Rnn::to_bytes() const {
  if (!unsealed_file_)
    fail("this model was made without keeps_plain_weights, so it cannot be saved");
  return seal(*unsealed_file_);
}

void Rnn::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Rnn load(std::span<const std::byte> bytes, const LoadOptions& options) {
  return rnn_from(unseal(bytes), options);
}

Rnn load(const std::filesystem::path& path, const LoadOptions& options) {
  return rnn_from(read_body(path), options);
}

void Rnn::run(const ConstView& x, const Batch& batch, const View& y,
              const RunOptions& options) const {
  check_rows(x, input_size());
  check_output("output", y, {x.type()});
  check_cell_columns("output", y, {x.shape().begin(), x.shape().end() - 1},
                     model_->layers().last(1), output_width);
  check_disjoint("output", y, "x", x);
  const Schedule schedule(batch, x.shape());
  check_states(*model_, std::ssize(schedule.sequences()), x, y, options);
  run_model(*model_, schedule, x, y, options);
}

Index Rnn::input_size() const noexcept { return model_->input_size(); }
Index Rnn::output_size() const noexcept { return model_->output_size(); }
Index Rnn::state_size() const noexcept { return model_->state_size(); }
Precision Rnn::precision() const noexcept { return model_->precision(); }
std::string_view Rnn::isa() const noexcept { return model_->isa().name; }
std::optional<double> Rnn::sample_rate() const noexcept { return sample_rate_; }
const Metadata& Rnn::metadata() const noexcept { return *metadata_; }

}  // namespace raggedrnn
