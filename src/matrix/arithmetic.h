// How a model multiplies, and how it rounds what it carries from step to step.
#pragma once

#include <array>
#include <string_view>

#include "kernels/table.h"
#include "matrix/packed_matrix.h"
#include "raggedrnn/rnn.h"
#include "views/elements.h"

namespace raggedrnn::detail {

/// In the order of their numbers.
inline constexpr auto kPrecisionNames =
    std::to_array<std::string_view>({"f32", "bf16", "int8", "int16"});

/// Refuses any other name.
Precision precision_named(std::string_view name);

/// Refuses a number that names no precision.
void check_precision(Precision precision);

class Arithmetic {
 public:
  /// Our own: only the operands of products are rounded, as codes each row to a range of its own.
  explicit Arithmetic(Precision precision) noexcept : precision_(precision) {}

  /// Paddle's: below f32 the state itself is rounded after every step, and in int8 the input, the
  /// state and the output are all codes on this one grid.
  static Arithmetic of_paddle(Precision precision, kernels::Grid grid);

  Precision precision() const noexcept { return precision_; }
  bool rounds_state() const noexcept { return rounds_state_; }

  /// The precision for a product with this many rows and columns of weights.
  Precision precision_for(Index rows, Index columns, const kernels::Table& table) const noexcept;
  /// The same for one that multiplies a cell's state.
  Precision precision_for_state(Index rows, Index columns,
                                const kernels::Table& table) const noexcept;

  /// With `full_codes`, int8 coarsens the operands and not the weights, where it must coarsen one.
  MatrixFormat format_for(const PlainMatrix& matrix, StripOrder order, Precision precision,
                          const kernels::Table& table, bool full_codes = false) const;

  /// Rounds a state in whole vectors, if states are rounded.
  void round(const kernels::Table& table, float* state, Index count) const noexcept {
    if (!rounds_state_) return;
    (precision_ == Precision::int8 ? table.any_int8 : table.bf16)->round(state, count, grid_);
  }

  /// Convert between floats and elements of any type that the model takes.
  void read(const kernels::Table& table, ConstStrided from, Index count, float* to) const noexcept;
  void write(const kernels::Table& table, const float* from, Index count,
             Strided to) const noexcept;

 private:
  Precision precision_;
  bool rounds_state_ = false;
  kernels::Grid grid_{};
};

}  // namespace raggedrnn::detail
