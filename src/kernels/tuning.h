// The sizes at which one way of working overtakes another. None of them changes a result.
//
// They are fixed, and suit cores with an L1 data cache of 32 or 48 KiB and an L2 of 0.5 to 2 MiB.
#pragma once

#include <cstdint>

namespace raggedrnn::tuning {

using Index = std::int64_t;

inline constexpr Index kKiB = 1024;
inline constexpr Index kMiB = 1024 * kKiB;

// Sizes of packed weights.

/// Up to here, weights stay in L1 beside a step's other data. Emulated bf16 then reads its f32 copy
/// even for one row, since widening takes a fifth of a product's time.
inline constexpr Index kBytesWellWithinL1 = 24 * kKiB;

/// Up to here, one sequence is fastest in a loop that reads the weights in one order. Larger ones
/// gain from sweeps that alternate in direction, and a stream from beginning its steps early.
inline constexpr Index kBytesWithinL1 = 32 * kKiB;

/// From here on, a tile of two rows gains 13 % by prefetching its weights. It loses up to 7 % where
/// they are in L1 already.
inline constexpr Index kBytesWellBeyondL1 = 64 * kKiB;

/// Larger weights do not stay in the smallest L2 from one product to the next, and tall tiles gain
/// up to 20 % by prefetching the next strips.
inline constexpr Index kBytesWithinEveryL2 = 512 * kKiB;

/// Larger weights leave even the largest L2, so emulated bf16 keeps to its 16-bit copy for longer.
inline constexpr Index kBytesWithinLargestL2 = 2 * kMiB;

/// The rows from which emulated bf16 reads its f32 copy, in L2 and beyond it. Fewer rows wait for
/// their weights to arrive, and so gain from half the bytes.
inline constexpr int kRowsToWidenInL2 = 4;
inline constexpr int kRowsToWidenBeyondL2 = 9;

// Rows and sequences.

/// A pass multiplies this many input rows at a time. That is enough for tall tiles even with one
/// sequence, and few enough that the sums are still in the cache when their steps come.
inline constexpr int kChunkRows = 64;

/// The same for a step of a program. It is a multiple of every tile's height but one.
inline constexpr Index kProgramRows = 240;

/// The most slots of a program that take their steps together.
inline constexpr int kCohortSlots = 12;

/// A product of this many rows or more reads its weights seldom enough on its own.
inline constexpr Index kRowsToMultiplyAlone = 6;

/// Like kChunkRows for a stream, few enough that a small cell's sums stay in L1.
inline constexpr Index kStreamRows = 32;

/// A small audio model with at most this many inputs multiplies them step by step.
inline constexpr Index kMostLoneInputs = 8;

/// The most sequences in a pass. That many share each read of the weights well enough. Twice as
/// many are up to 5 % slower, because their scratch memory pushes the weights out of L2.
inline constexpr Index kMostGroupSequences = 32;

/// With more slots the arithmetic takes longer than reading the weights, so a stream gains nothing
/// by beginning a step early.
inline constexpr Index kMostEarlySlots = 4;

/// A pass prefetches its next rows if it writes this many values, in rows of this width. Fewer
/// values are in the cache already, and the tiles of a smaller cell end before a fetch can arrive.
inline constexpr Index kLeastValuesToPrefetch = 1 << 15;
inline constexpr Index kLeastWidthToPrefetch = 64;

/// A small operator that moves this much leaves little of its output in any cache, and is a fifth
/// to a third faster if it writes around them.
inline constexpr Index kBytesBeyondEveryCache = 64 * kMiB;

// Sharing among threads.

/// The activation of one gate of one unit takes about as long as this many multiply-adds.
inline constexpr Index kGateCost = 32;

/// Waking a thread pays only if it gets this many multiply-adds, some 20 microseconds of work.
inline constexpr Index kLeastWorkPerThread = 1'000'000;

/// A core that shares one step must read this many bytes of weights, some 2 microseconds of work
/// and a few times the cost of a fork and join.
inline constexpr Index kLeastBytesPerCore = 192 * kKiB;

}  // namespace raggedrnn::tuning
