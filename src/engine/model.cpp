#include "engine/model.h"

#include <utility>

#include "platform/float_mode.h"
#include "views/errors.h"

namespace raggedrnn::detail {

Model::Model(const Arithmetic& arithmetic, std::string_view isa)
    : arithmetic_(arithmetic), isa_(&find_isa(isa)) {
  check_precision(precision());
}

void Model::add_layer(const std::optional<PlainCell>& forward,
                      const std::optional<PlainCell>& backward, const Products& products) {
  const PlainArithmetic mode;
  const std::size_t number = layers_.size();
  if (!forward && !backward) {
    fail("layer ", number, ": expected a forward or a backward cell, got neither");
  }
  PackedLayer layer;
  for (const auto* plain : {&forward, &backward}) {
    if (!plain->has_value()) continue;
    const Index inputs = (*plain)->input.rows;
    if (number > 0 && inputs != output_size()) {
      fail("layer ", number, ": expected an input width of ", output_size(),
           ", which the layer before it gives, got ", inputs);
    }
    if (forward && inputs != forward->input.rows) {
      fail("layer ", number, ": expected one input width in both directions, got ",
           forward->input.rows, " and ", inputs);
    }
    layer.directions.push_back({
        .cell = {**plain, arithmetic_, choose_for(**plain, arithmetic_, products, *isa_)},
        .backward = plain == &backward,
        .number = cell_count_,
        .state_column = state_size_,
        .memory_column = memory_size_,
        .output_column = layer.outputs,
    });
    const PackedCell& cell = layer.directions.back().cell;
    cell_count_ += cell.is_dense() ? 0 : 1;
    state_size_ += cell.state_width();
    memory_size_ += cell.memory;
    layer.outputs += cell.outputs;
  }
  if (number > 0) layer.source = make_room();
  layers_.push_back(std::move(layer));
}

void Model::add_skip(const PlainCell& dense) {
  const Arithmetic exact(Precision::f32);
  PackedLayer layer{.outputs = dense.outputs, .addend = make_room()};
  layer.directions.push_back(
      {{dense, exact, choose_for(dense, exact, {}, *isa_)}, false, 0, 0, 0, 0});
  layers_.push_back(std::move(layer));
}

Port Model::make_room() noexcept {
  return layers_.back().target = layers_.size() % 2 == 1 ? kEvenInner : kOddInner;
}

}  // namespace raggedrnn::detail
