// A stack of layers, packed for one precision and ISA.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "gru/packed_matrix.h"
#include "gru/plain_cell.h"
#include "kernels/registry.h"
#include "raggedrnn/gru.h"

namespace raggedrnn::detail {

/// Gru sets the precision alone. The rest is Paddle's way with low precision.
struct Arithmetic {
  Precision precision;
  /// The state is rounded like an operand at every step, and no finer copy survives.
  bool rounds_state = false;
  /// In int8, one fixed grid for all operands, in place of a range for each row.
  kernels::Grid grid{};
};

struct PackedCell {
  Arithmetic arithmetic;
  const kernels::GruKernels* kernels;
  const kernels::VectorKernels* vector_kernels;
  Index inputs;
  Index hidden;
  Reset reset;
  Activation activation;
  bool backward;

  Index work_per_row;   ///< In multiply-adds, with the gates counted as their equal in time.
  Index number;         ///< Among all cells of the stack.
  Index state_column;   ///< Where its state starts in a row of the stack's state.
  Index output_column;  ///< Where its output starts in a row of its layer's output.

  PackedMatrix input{};      ///< z | r | c
  PackedMatrix recurrent{};  ///< Reset after: z, r and c interleaved. Reset before: z | r.
  PackedMatrix candidate{};  ///< Reset before: c.
};

struct PackedLayer {
  std::vector<PackedCell> cells;
  Index outputs = 0;
};

class Model {
 public:
  Model(const Arithmetic& arithmetic, std::string_view isa);

  /// Appends a layer. Throws unless it has a direction and takes what the last one gives.
  void add_layer(const std::optional<PlainCell>& forward, const std::optional<PlainCell>& backward);

  std::span<const PackedLayer> layers() const noexcept { return layers_; }
  Index input_size() const noexcept { return layers_.front().cells.front().inputs; }
  Index output_size() const noexcept { return layers_.back().outputs; }
  Index state_size() const noexcept { return state_size_; }
  Precision precision() const noexcept { return arithmetic_.precision; }
  const kernels::Isa& isa() const noexcept { return *isa_; }

 private:
  Arithmetic arithmetic_;
  const kernels::Isa* isa_;
  std::vector<PackedLayer> layers_;
  Index state_size_ = 0;
  Index cell_count_ = 0;
};

}  // namespace raggedrnn::detail
