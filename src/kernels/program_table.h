// The kernels of a program's steps, and their jobs. Like table.h, it holds plain data.
//
// All of a frame's values lie in one arena of floats. A job holds addresses in it and no pointers
// to it, so that any number of streams can share one plan. A kernel may read a whole vector where
// it needs only part of one, but writes no lane that its job does not name.
#pragma once

#include <cstdint>

namespace raggedrnn::kernels {

using Index = std::int64_t;

/// A number of floats from the arena's origin.
using Address = std::int32_t;

/// `job` points to a Job. The type is hidden so that the steps of a plan are all alike.
template <class Job>
struct Kernel {
  void (*run)(const void* job, float* arena) noexcept;
};

/// The arenas of several slots, which take a step together.
struct Arenas {
  float* first;
  Index stride;
  const Index* offsets;  ///< Multiples of the stride.
  int count;
};

/// Runs a job in each arena, with the same bits, and reads its weights once for them all.
using JointKernel = void (*)(const void* job, const Arenas& arenas) noexcept;

// Element by element.

inline constexpr int kMostMapOperands = 3;

struct Track {
  Address first;
  std::int32_t stride;
};

/// Vector i has its operands and its result at first + i * stride of their tracks.
struct Run {
  std::int32_t vectors;
  std::int32_t lanes;  ///< How many of each result are stored.
  Track result;
  Track operands[kMostMapOperands];
};

struct MapJob {
  const Run* runs;
  int count;
};

using MapKernel = Kernel<MapJob>;

/// graph/functions.h describes the first ones. The planner makes the others.
struct MapKernels {
  MapKernel add, subtract, multiply, divide, minimum, maximum, power;
  MapKernel less, less_or_equal, equal, select, prelu;
  MapKernel abs, sqrt, exp, log, sin, cos, atan, erf, sigmoid, tanh, softplus;

  MapKernel multiply_add;  ///< a * b + c
  MapKernel silu;          ///< x * sigmoid(x)
  MapKernel mish;          ///< x * tanh(softplus(x))
  MapKernel copy;
  MapKernel splat;    ///< Its operand's first lane, in all.
  MapKernel permute;  ///< Lane i is a[pattern[i]]. The pattern comes first, and holds integers.
  MapKernel
      permute_two;  ///< The same, where the pattern goes on from the lanes of a to those of b.
};

/// For values that are too scattered to permute. For each vector the tape has its address, how many
/// lanes are stored, and then an address for every lane.
struct GatherJob {
  const Address* tape;
  int vectors;
};

// Products.

/// What becomes of a negative sum on its way out: nothing, zero, or a product with a slope.
enum class Rectifier : std::uint8_t { none, relu, prelu };

/// Each row and strip of a tile needs a general register, and x86-64 has 15.
inline constexpr int kMostTileSide = 8;

struct Weights;

/// A column of f32 tiles, whose operands may lie anywhere. A tile adds up segments of the weights'
/// rows. In a segment, operand k of each row is offsets[k] from that row's address. So the windows
/// of a convolution need no copy, and its padding is a row that points to zeros. For each tile the
/// tape has
///
///   the number of segments;
///   for each, its first k, its length, where its offsets begin, and an address for each row;
///   the address of each row's results.
struct TileJob {
  const std::int32_t* tape;
  const std::int32_t* offsets;
  int tiles;
  int height;
  int strips;
  const Weights* weights;
  int first_strip;
  /// If `weights` has no strips of its own, they are values of the frame, and begin here.
  Address computed_strips;
  std::int32_t columns[kMostTileSide];  ///< Where each strip's results lie in a row.
  int last_lanes;                       ///< Those of the last strip that are stored.
  Rectifier rectifier;
  const float* slopes;  ///< For each lane of these strips.
};

// Reductions.

inline constexpr int kTapResults = 6;

/// Combines `terms` vectors lane by lane, for kTapResults results at a time: a depthwise
/// convolution, or a reduction across rows. For each such tile the tape has the addresses of the
/// results' first terms, then those of their second terms and so on, and then their own.
struct TapJob {
  const Address* tape;
  int tiles;
  int terms;
  int lanes;
  float divisor;         ///< Of a sum.
  const float* weights;  ///< For a weighted sum: a vector of bias, and one for each term.
  Rectifier rectifier;
  const float* slopes;
};

/// Combines the `width` adjacent values of each row. The results are adjacent too.
struct FoldJob {
  const Address* rows;
  int count;
  int width;
  Address results;
  float divisor;
};

struct ReduceKernels {
  Kernel<TapJob> across_rows;
  Kernel<FoldJob> along_rows;
};

// Small cells.

/// Several small cells of one kind, each with one sequence, which take their steps side by side in
/// one row of vectors. Each waits for its own last step, and meanwhile the others work.
struct BraidJob {
  const float* weights;  ///< The bias, then a row for each k: every gate of each vector in turn.
  int units;             ///< Of each cell.
  int vectors_per_cell;
  int steps;
  Address input_sums;  ///< [steps][gates][vectors]
  Address outputs;     ///< [1 + steps][vectors], after the first state.
  Address memory;      ///< [vectors]
};

inline constexpr int kMostBraidVectors = 4;
inline constexpr int kQuad = 4;

/// For a row of one vector, two and so on. Any may be null.
struct BraidKernels {
  Kernel<BraidJob> in_vectors[kMostBraidVectors];
  Kernel<BraidJob> in_quads[kMostBraidVectors];  ///< A cell in every four lanes, and four k.
};

struct ProgramKernels {
  MapKernels maps;
  Kernel<GatherJob> gather;
  /// By rows and strips, less one. Null for a shape that the registers cannot hold.
  Kernel<TileJob> tiles[kMostTileSide][kMostTileSide];
  JointKernel joint_tiles;  ///< For a TileJob whose weights are constant.
  /// Copies a row of sums that another product has made. It reads whole vectors.
  void (*rectify)(const float* sums, Rectifier, const float* slopes, Index width,
                  float* to) noexcept;
  Kernel<TapJob> weighted_sum;
  ReduceKernels sum;
  ReduceKernels sum_of_squares;
  ReduceKernels maximum;
};

}  // namespace raggedrnn::kernels
