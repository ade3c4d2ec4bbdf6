// What the kernels of one ISA offer, and the arguments that they take.
//
// This header is shared by code for different ISAs, so it holds plain data and no function bodies.
// Kernels trust their arguments, and neither allocate nor throw.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/program_table.h"
#include "kernels/vector_table.h"

namespace raggedrnn::kernels {

/// In int8 and int16, each row of operands and each column of weights has a range: the magnitude
/// that this code stands for. In int8 that is its largest.
inline constexpr int kRangeCode = 127;

/// In int16 no code is larger than the first of these, and no row or column is longer than the
/// second, as a vector. A sum is at most the product of two lengths, and so fits 32 bits: rounding
/// adds at most 128 to a length at the greatest width, and 2^31 is over 46,340 squared.
inline constexpr int kLargestInt16Code = 32767;
inline constexpr int kLongestInt16Line = 46000;

/// A sweep multiplies and finishes one block of at most this many vectors at a time. So a product
/// that is no larger has read all its operands before it changes any state.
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

  /// Each has a value for every lane of every strip. With codes, element (m, n) of the product is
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
  /// With codes, each row's range: at least `least_range`, and NaN if the row holds one.
  float* ranges;
  float least_range;
  /// With a grid, an operand is instead its code less 128, and every range is 1.
  Grid grid;
  std::int32_t* starts;  ///< If the weights' zero is no 0: what cancels it in each row's sums.
};

/// Which rows of operands are uneven: those with many faint values, unless they have a negative
/// value and a harmless range.
struct Evenness {
  float faint_share;  ///< Of the row's range.
  float harmless_range;
};

/// Memory that will soon be needed, for tall tiles to fetch a little at a time. Waiting for it
/// would take a sixth of the time of int8. The pieces may overrun their arrays, since no fetch can
/// fault.
struct Lookahead {
  static constexpr Index kPieceBytes = 512;

  const std::uintptr_t* next;
  const std::uintptr_t* end;
};

/// operands [rows, K] x weights [K, N] + bias.
struct Product {
  Operands operands;
  int rows;
  const Weights* weights;
  /// Read the strips from last to first. If every other product does, each begins with the weights
  /// that the one before it read last, which are still in the cache.
  bool mirrored;
  Lookahead* lookahead = nullptr;
};

/// A part of a product.
struct Area {
  int first_row;
  int rows;
  int first_strip;
  int strips;
};

struct Step;

/// Turns a block of a sweep's product into new state. `sums` is [area.rows][area.strips * lanes].
using Finish = void (*)(const Step& step, const Area& area, const float* sums) noexcept;

enum class Function : std::uint8_t { tanh, relu, linear };

/// The functions that a cell applies to its sums.
struct Activations {
  Function function = Function::tanh;  ///< For all but the gates.
  float hard_slope = 0;                ///< If not 0, the gates use the hard sigmoid.
  float clip = 0;                      ///< If not 0, an LSTM limits its sums to this magnitude.
};

/// What a sweep does with its product, which is the same at every step.
struct Finishing {
  Finish finish;
  /// For a cell that fills only part of a vector: `finish` hands each full set of kSideBySideRows
  /// rows to this one, which puts several rows in a vector. Otherwise null.
  Finish finish_side_by_side;
  /// The product has this many strips for each vector of units: those of the first vector for each
  /// gate, then those of the second, and so on.
  int gates;
  int units;
  Activations activations;
  const float* unit_weights;  ///< Null, or blocks of a weight for each unit, in whole vectors.
  bool is_usual;  ///< Sigmoid and tanh, with no clip or unit weights: a formula without branches.
};

/// What one sweep reads and writes, besides its product.
struct Step {
  const Finishing* finishing;
  /// [rows][gates of the cell][units in whole vectors]: x W + b. A sweep may overwrite them.
  float* input_sums;
  Index input_stride;
  float* state;  ///< A row for each sequence. The cell's output, h, and then its memory.
  Index state_stride;
  float* memory;  ///< In the first row.
  float* target;  ///< Gets the results. It is a part of one of those two arrays.
  Index target_stride;
  Rows<void> output;  ///< Gets the results too, unless its base is null.
};

/// The matrix products of one precision on one ISA.
struct ProductKernels {
  int lanes;
  int group;  ///< G of Weights.
  int weight_bytes;
  int operand_bytes;
  bool has_codes;
  int zero_code;  ///< With codes, the operand that stands for 0.
  /// In int8, the codes of rows 2i and 2i + 1 in a column must sum to at most 128 in magnitude.
  bool limits_pairs;
  int zero_weight;  ///< If not 0, the weights are the unsigned bytes of simd::FineInt8Dot.
  bool emulated;    ///< In bf16, each weight is widened to f32 whenever it is read.
  bool is_slow;     ///< It multiplies more slowly than f32, and saves only the reading of weights.

  /// Makes operands of rows of values. For codes it finds each row's range, unless `has_ranges`
  /// says that those already in `to` cover the values.
  void (*encode)(const Rows<const void>& from, int rows, int width, const Operands& to,
                 bool has_ranges) noexcept;
  /// For codes, given the rows' ranges: marks those whose values differ too much in size for one
  /// scale, and returns their number.
  int (*find_uneven)(const Rows<const void>& from, int rows, int width, const float* ranges,
                     Evenness, bool* marks) noexcept;
  /// Writes whole vectors: out is [area.rows][area.strips * lanes].
  void (*multiply)(const Product&, const Area&, float* out, Index out_stride) noexcept;
  /// Multiplies block by block, and finishes each block while its sums are in the L1 cache. The
  /// area has all rows, and all gates of its units.
  void (*sweep)(const Product&, const Area&, const Step&) noexcept;

  /// Rounds whole vectors in place: to bf16, or in int8 to the grid.
  void (*round)(float* values, Index count, Grid) noexcept;
  void (*read_codes)(const std::uint8_t* from, float* to, Index count, Grid) noexcept;
  void (*write_codes)(const float* from, std::uint8_t* to, Index count, Grid) noexcept;
};

/// The kernels that finish rows side by side take this many, in strips of this many lanes.
inline constexpr int kSideBySideRows = 8;
inline constexpr int kSideBySideLanes = 8;

/// A cell with one sweep whose f32 sums fit the registers.
struct LoneCell {
  /// The bias, and then a row for each k, with the strips' vectors side by side.
  const float* weights;
  bool rounds_to_bf16;
};

/// Such a cell with all that an audio model has around it, in f32.
struct LoneModel {
  const float* weights;
  const Finishing* finishing;
  float* state;
  float* memory;
  int inputs;
  const float* input_weights;  ///< Likewise, but with one gate after the other.
  const float* head;           ///< The output's bias, and its weight for each unit.
  const float* skip;           ///< Null, or the same for each input.
};

/// Each takes `count` steps of one sequence.
struct LoneKernels {
  /// The input sums and the output have a row for each step.
  void (*steps)(const LoneCell&, const Step&, int count) noexcept;
  /// From dense rows of input, `x_stride` apart, to one number for each.
  void (*model_steps)(const LoneModel&, const float* x, Index x_stride, float* y, Index y_stride,
                      Index count) noexcept;
};

inline constexpr int kMostLoneVectors = 4;

/// The ways to finish one kind of sweep.
struct SweepKernels {
  Finish any;
  /// These finish rows of at most so many units side by side. Null unless a vector holds more.
  Finish of_8_units;
  Finish of_4_units;
  /// For units in one vector, two and so on, and the usual activations. Any may be null.
  LoneKernels lone[kMostLoneVectors];
  BraidKernels braids;
};

/// The gate arithmetic of every cell, which is f32 in all precisions. kernels/cells/ describes
/// each.
struct CellKernels {
  SweepKernels gru_reset_after;
  SweepKernels gru_gates;
  SweepKernels gru_candidate;
  SweepKernels lstm_gates;
  SweepKernels lstm_projection;
  SweepKernels elman;
  Finish dense;  ///< These two read only the input sums.
  Finish dense_sigmoid;
};

/// An ISA that only adds dot products to another, as avx_vnni does to avx2, fills in just those
/// precisions. The entries that it leaves null are copied from the other's table at start-up.
struct Table {
  const ProductKernels* f32 = nullptr;
  const ProductKernels* bf16 = nullptr;
  const ProductKernels* int8 = nullptr;       ///< The fastest, which may need coarser weights.
  const ProductKernels* fine_int8 = nullptr;  ///< As fast, with coarser operands instead.
  /// Takes any codes on both sides. With VNNI the three are the same.
  const ProductKernels* any_int8 = nullptr;
  const ProductKernels* int16 = nullptr;
  const CellKernels* cells = nullptr;
  const VectorKernels* vector = nullptr;
  const ProgramKernels* program = nullptr;
};

}  // namespace raggedrnn::kernels
