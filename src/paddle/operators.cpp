// FusionGru and MultiGru: Paddle's arguments, checked and handed to the engine.
#include <string>

#include "cells/gru.h"
#include "engine/model.h"
#include "engine/run.h"
#include "paddle/quantization.h"
#include "paddle/weights.h"
#include "raggedrnn/paddle.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn::paddle {
namespace {

using namespace detail;

DataType input_type_of(Precision precision) {
  if (precision == Precision::int8) return DataType::u8;
  return precision == Precision::bf16 ? DataType::bf16 : DataType::f32;
}

DataType output_type_of(const Mode& mode) {
  return mode.force_fp32_output ? DataType::f32 : input_type_of(mode.data_type);
}

std::shared_ptr<Model> make_model(const Mode& mode, std::string_view isa) {
  return std::make_shared<Model>(Arithmetic::of_paddle(mode.data_type, checked_grid(mode.data)),
                                 isa);
}

/// x as [T, C].
ConstView rows_of(const Model& model, const ConstView& x) {
  check_view("x", x, {input_type_of(model.precision())});
  const Index width = model.input_size();
  const Index rows = x.rank() > 0 ? x.shape()[0] : 0;
  if (x.shape() != Dims{rows, width} && x.shape() != Dims{rows, 1, width}) {
    fail("x: expected shape [T, ", width, "] or [T, 1, ", width, "], got ", x.shape());
  }
  return {x.data(), x.type(), {rows, width}, {x.strides()[0], x.strides()[x.rank() - 1]}};
}

void run_operator(const Model& model, DataType output_type, const ConstView& x,
                  std::span<const Index> offsets, const View& hidden, const RunOptions& options) {
  const ConstView rows = rows_of(model, x);
  const Schedule schedule(Batch::from_offsets(offsets), rows.shape());
  check_output("hidden", hidden, {output_type});
  check_shape("hidden", hidden, {schedule.rows(), model.output_size()});
  check_disjoint("hidden", hidden, "x", rows);
  if (const auto& h0 = options.initial_state) {
    const bool int8 = model.precision() == Precision::int8;
    check_view("h0", *h0, {DataType::f32, int8 ? DataType::u8 : DataType::bf16});
    check_shape("h0", *h0, {std::ssize(schedule.sequences()), model.state_size()});
    check_disjoint("hidden", hidden, "h0", *h0);
  }
  run_model(model, schedule, rows, hidden, options);
}

}  // namespace

FusionGru::FusionGru(const GruWeights& weights, const FusionGruOptions& options)
    : output_type_(output_type_of(options.mode)) {
  const kernels::Activations activations = read_activations("", options.activation);
  if (options.activation == Activation::linear) {
    fail("activation: expected tanh or relu, got linear");
  }
  if (options.mode.data_type == Precision::int8 && options.activation == Activation::relu) {
    fail("activation: expected tanh in int8, whose fixed grid cannot hold the state of relu");
  }
  const auto model = make_model(options.mode, options.isa);
  const std::optional cell =
      gru_cell(read_paddle_matrices(weights, "", options.origin_mode, model->precision()),
               Reset::before, activations);
  options.is_reverse ? model->add_layer({}, cell) : model->add_layer(cell, {});
  model_ = model;
}

void FusionGru::run(const ConstView& x, std::span<const Index> offsets, const View& hidden,
                    const std::optional<ConstView>& h0, const Threads& threads) const {
  run_operator(*model_, output_type_, x, offsets, hidden,
               {.initial_state = h0, .threads = threads});
}

Index FusionGru::output_size() const noexcept { return model_->output_size(); }

MultiGru::MultiGru(const std::vector<GruWeights>& weights, const MultiGruOptions& options)
    : output_type_(output_type_of(options.mode)) {
  if (weights.empty() || weights.size() % 2 != 0 || weights.size() / 2 > kMaxLayers) {
    fail("weight_x: expected two entries for each of 1 to ", kMaxLayers, " layers, got ",
         weights.size(), " entries");
  }
  const auto model = make_model(options.mode, options.isa);
  const auto read = [&](std::size_t i) {
    const std::string suffix = std::string("[").append(std::to_string(i)).append("]");
    return gru_cell(
        read_paddle_matrices(weights[i], suffix, options.origin_mode, model->precision()),
        Reset::before, {});
  };
  for (std::size_t i = 0; i < weights.size(); i += 2) {
    const std::optional forward = read(i);
    const std::optional backward = read(i + 1);
    if (weights[i].weight_x.shape() != weights[i + 1].weight_x.shape()) {
      fail("weight_x[", i + 1, "]: expected the shape of the forward direction, ",
           weights[i].weight_x.shape(), ", got ", weights[i + 1].weight_x.shape());
    }
    model->add_layer(forward, backward);
  }
  model_ = model;
}

void MultiGru::run(const ConstView& x, std::span<const Index> offsets, const View& hidden,
                   const Threads& threads) const {
  run_operator(*model_, output_type_, x, offsets, hidden, {.threads = threads});
}

Index MultiGru::output_size() const noexcept { return model_->output_size(); }

}  // namespace raggedrnn::paddle
