// A stack of layers, packed for one ISA.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "cells/plain_cell.h"
#include "engine/packed_cell.h"
#include "platform/isa.h"

namespace raggedrnn::detail {

/// A cell, and where its values lie in the arrays that a caller passes. A row of the stack's state
/// has each cell's h and then its c, in the order of the cells. A caller may instead keep one array
/// of all h and one of all c, and may give the cells an axis of their own.
struct Direction {
  PackedCell cell;
  bool backward;
  Index number;         ///< Its index on the axis of cells, which skips dense layers.
  Index state_column;   ///< Where its h starts in a row of the whole state.
  Index memory_column;  ///< Where its c starts in a row that has only the cells' c.
  Index output_column;  ///< Where its output starts in a row of its layer's output.
};

/// The arrays that layers read and write: the caller's two, and two of f32 that inner layers write
/// in turn.
enum Port : std::uint8_t { kModelInput, kModelOutput, kEvenInner, kOddInner, kPortCount };

struct PackedLayer {
  std::vector<Direction> directions{};
  Index outputs = 0;
  Port source = kModelInput;
  Port target = kModelOutput;
  std::optional<Port> addend{};  ///< For a dense layer: rows to add to its sums.
};

class Model {
 public:
  Model(const Arithmetic& arithmetic, std::string_view isa);

  /// Appends a layer. Throws unless it has a direction and takes what the last one gives.
  void add_layer(const std::optional<PlainCell>& forward, const std::optional<PlainCell>& backward,
                 const Products& products = {});

  /// Ends the model with a dense layer that reads its input, and adds the last layer's output.
  void add_skip(const PlainCell& dense);

  std::span<const PackedLayer> layers() const noexcept { return layers_; }
  Index input_size() const noexcept { return layers_.front().directions.front().cell.inputs; }
  Index output_size() const noexcept { return layers_.back().outputs; }
  Index state_size() const noexcept { return state_size_; }
  Precision precision() const noexcept { return arithmetic_.precision(); }
  const Isa& isa() const noexcept { return *isa_; }

  std::vector<float> initial_state;  ///< Empty for zeros.

 private:
  /// Sends the output of the last layer to an inner array, for a new last layer to read.
  Port make_room() noexcept;

  Arithmetic arithmetic_;
  const Isa* isa_;
  std::vector<PackedLayer> layers_;
  Index state_size_ = 0;
  Index memory_size_ = 0;
  Index cell_count_ = 0;
};

}  // namespace raggedrnn::detail
