// A stack of layers, packed for one ISA.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "cells/plain_cell.h"
#include "engine/packed_cell.h"
#include "platform/isa.h"

namespace raggedrnn::detail {

/// A cell, and its place in the stack.
struct Direction {
  PackedCell cell;
  bool backward;
  Index number;         ///< Among the stack's cells that have a state.
  Index state_column;   ///< Where its state starts in a row of the stack's state.
  Index memory_column;  ///< The memory of the cells before it, together.
  Index output_column;  ///< Where its output starts in a row of its layer's output.
};

struct PackedLayer {
  std::vector<Direction> directions;
  Index outputs = 0;
  /// A dense layer that reads the model's input, and adds the output of the layer before it.
  bool is_skip = false;
};

class Model {
 public:
  Model(const Arithmetic& arithmetic, std::string_view isa);

  /// Appends a layer. Throws unless it has a direction and takes what the last one gives.
  void add_layer(const std::optional<PlainCell>& forward, const std::optional<PlainCell>& backward,
                 const Products& products = {});

  /// After the last layer.
  void add_skip(const PlainCell& dense);

  std::span<const PackedLayer> layers() const noexcept { return layers_; }
  Index input_size() const noexcept { return layers_.front().directions.front().cell.inputs; }
  Index output_size() const noexcept { return layers_.back().outputs; }
  Index state_size() const noexcept { return state_size_; }
  Precision precision() const noexcept { return arithmetic_.precision; }
  const Isa& isa() const noexcept { return *isa_; }

  std::vector<float> initial_state;  ///< Empty for zeros.

 private:
  Arithmetic arithmetic_;
  const Isa* isa_;
  std::vector<PackedLayer> layers_;
  Index state_size_ = 0;
  Index memory_size_ = 0;
  Index cell_count_ = 0;
};

}  // namespace raggedrnn::detail
