#include "engine/lone_model.h"

#include <algorithm>

#include "kernels/tuning.h"

namespace raggedrnn::detail {
namespace {

const PackedCell& cell_of(const PackedLayer& layer) { return layer.directions.front().cell; }

/// The bias and the weights of an f32 matrix's first column.
std::vector<float> first_column(const PackedMatrix& matrix) {
  const auto* strip = reinterpret_cast<const float*>(matrix.weights()->strips);
  std::vector<float> column{*matrix.weights()->bias};
  for (Index k = 0; k < matrix.rows(); ++k) column.push_back(strip[k * matrix.kernels().lanes]);
  return column;
}

}  // namespace

bool LoneModel::suits(const Model& model) noexcept {
  const std::span<const PackedLayer> layers = model.layers();
  const auto is_f32 = [](const PackedLayer& layer) { return cell_of(layer).input.is_f32(); };
  const std::optional<LoneChoices>& lone = cell_of(layers[0]).lone;
  return layers.size() == (layers.back().addend ? 3 : 2) && lone && !lone->rounds_to_bf16 &&
         model.input_size() <= tuning::kMostLoneInputs && cell_of(layers[1]).copies_sums &&
         std::ranges::all_of(layers, is_f32);
}

LoneModel::LoneModel(const Model& model, float* state)
    : input_weights_(cell_of(model.layers()[0]).input.row_by_row()),
      head_(first_column(cell_of(model.layers()[1]).input)),
      loop_(cell_of(model.layers()[0]).lone->loops.model_steps) {
  const PackedCell& cell = cell_of(model.layers()[0]);
  if (model.layers().back().addend) skip_ = first_column(cell_of(model.layers().back()).input);
  arguments_ = {
      .weights = cell.as_lone().weights,
      .finishing = &cell.sweeps.front().finishing,
      .state = state,
      .memory = state + cell.memory_start,
      .inputs = static_cast<int>(cell.inputs),
      .input_weights = reinterpret_cast<const float*>(input_weights_.data()),
      .head = head_.data(),
      .skip = skip_.empty() ? nullptr : skip_.data(),
  };
}

}  // namespace raggedrnn::detail
