// The kernels of a program's steps.
#pragma once

#include <utility>

#include "kernels/program/map.h"
#include "kernels/program/reduce.h"
#include "kernels/program/tiles.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

template <int... kShape>
constexpr ProgramKernels program_kernels(std::integer_sequence<int, kShape...> /*shapes*/) {
  ProgramKernels kernels{
      .maps = kMapKernels,
      .gather = {gather},
      .tiles = {},
      .joint_tiles = multiply_jointly,
      .rectify = rectify,
      .weighted_sum = {weighted_sum},
      .sum = kReduceKernels<Summing>,
      .sum_of_squares = kReduceKernels<SummingSquares>,
      .maximum = kReduceKernels<Maximizing>,
  };
  ((kernels.tiles[kShape / kMostTileSide][kShape % kMostTileSide] =
        tile_kernel<kShape / kMostTileSide + 1, kShape % kMostTileSide + 1>()),
   ...);
  return kernels;
}

inline constexpr ProgramKernels kProgramKernels =
    program_kernels(std::make_integer_sequence<int, kMostTileSide * kMostTileSide>());

}  // namespace
}  // namespace raggedrnn::kernels
