// What the kernels of one ISA offer, and the arguments that they take.
//
// This header is shared by code for different ISAs, so it holds plain data and no function bodies.
// Kernels trust their arguments, and neither allocate nor throw.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/vector_table.h"

namespace raggedrnn::kernels {

/// In int8, the code of the largest magnitude in a row of operands or a column of weights.
inline constexpr int kLargestCode = 127;

/// A step finishes its product in blocks of at most this many vectors. With no more than that in
/// all, it has read every operand before it changes a state.
inline constexpr int kBlockVectors = 256;

/// Codes from 0 to 255 that stand for (code - shift) / scale. A scale of 0 means no grid.
struct Grid {
  float scale;
  float shift;
};

/// Dense rows of f32 or bf16. Row i starts offsets[i] elements from the base, so that rows may lie
/// anywhere in the caller's array.
template <class Void>
struct Rows {
  Void* base;
  const Index* offsets;
  bool is_bf16 = false;
};

/// The right side of a product, [K, N], cut into strips one vector wide and padded with zeros.
/// With L lanes and G consecutive k in each lane, element (k, n) is at
///
///   strip n / L,  position ((k / G) * L + n % L) * G + k % G.
///
/// A tile of any width reads neighbouring strips, so one layout serves every tile shape.
struct Weights {
  const std::byte* strips;
  Index strip_bytes;
  int strip_count;
  int groups;      ///< K / G, rounded up.
  bool beyond_l2;  ///< Too large to stay in that cache from one product to the next.

  /// Each has a value for every lane of every strip. In int8, element (m, n) of the product is
  ///
  ///   (starts[n] + the sum of code products) * ranges[m] * scales[n] + bias[n],
  ///
  /// where the start cancels the zero code of the operands. Other precisions have the bias alone.
  const float* bias = nullptr;
  const float* scales = nullptr;
  const std::int32_t* starts = nullptr;
};

/// The left side of a product, in the form that the precision multiplies. A row has room for K
/// rounded up to whole vectors.
struct Operands {
  std::byte* rows;
  Index row_bytes;
  /// In int8, the magnitude that each row's largest code stands for: at least `least_range`, and
  /// NaN if the row holds one.
  float* ranges;
  float least_range;
  /// With a grid, an operand is instead its code less 128, and every range is 1.
  Grid grid;
};

/// operands [rows, K] x weights [K, N] + bias.
struct Product {
  Operands operands;
  int rows;
  const Weights* weights;
  /// Walk the strips from last to first. Alternating finds the previous walk's end still cached.
  bool mirrored;
};

/// A part of a product.
struct Area {
  int first_row;
  int rows;
  int first_strip;
  int strips;
};

/// What a GRU step reads and writes besides its product. P is H rounded up to whole vectors.
struct Step {
  float* projected;  ///< [rows][z | r | c], each P wide: x W + b. A step overwrites it.
  Index projected_stride;
  float* state;  ///< [rows][P], updated in place.
  Index state_stride;
  Rows<void> output;  ///< Gets the H values of each new state too, unless its base is null.
  int hidden;
  bool relu;
};

/// One precision on one ISA.
struct GruKernels {
  int lanes;
  int group;  ///< G of Weights.
  int weight_bytes;
  int operand_bytes;
  int zero_code;  ///< In int8, the operand that stands for 0.

  void (*encode)(const Rows<const void>& from, int rows, int width, const Operands& to) noexcept;
  /// Encodes r * h, once gates_reset_before has run, within the ranges that h left in `to`.
  void (*encode_reset_state)(const Step&, int rows, const Operands& to) noexcept;
  /// Writes whole vectors: out is [area.rows][area.strips * lanes].
  void (*multiply)(const Product&, const Area&, float* out, Index out_stride) noexcept;

  /// h U with strips in the order z0 r0 c0 z1 r1 c1 ..., then the whole step.
  void (*step_reset_after)(const Product&, const Step&) noexcept;
  /// The rest of that step, given an area of the product as dense sums.
  void (*finish_reset_after)(const Step&, const Area&, const float* sums) noexcept;
  /// h (Uz | Ur), then z and r in place of their projections.
  void (*gates_reset_before)(const Product&, const Step&) noexcept;
  /// (r * h) Uc, then the new state.
  void (*candidate_reset_before)(const Product&, const Step&) noexcept;

  /// Rounds whole vectors in place: to bf16, or in int8 to the grid.
  void (*round)(float* values, Index count, Grid) noexcept;
  void (*read_codes)(const std::uint8_t* from, float* to, Index count, Grid) noexcept;
  void (*write_codes)(const float* from, std::uint8_t* to, Index count, Grid) noexcept;
};

/// A null entry means that of the ISA that this one extends.
struct Table {
  const GruKernels* f32 = nullptr;
  const GruKernels* bf16 = nullptr;
  const GruKernels* int8 = nullptr;
  const VectorKernels* vector = nullptr;
};

}  // namespace raggedrnn::kernels
