// The sequences of a batch, longest first, and where their rows are.
#pragma once

#include <span>
#include <vector>

#include "raggedrnn/rnn.h"

namespace raggedrnn::detail {

struct Sequence {
  Index index;      ///< In the caller's order.
  Index first_row;  ///< Where it would start if all were laid end to end in that order.
  Index length;
};

/// Sequences in order of falling length, so that those that have not ended are always the first.
using Group = std::span<const Sequence>;

/// Gives the offset, in elements, of a sequence's row at some step. Ragged, padded, time-major and
/// packed arrays differ only in these strides.
struct RowMap {
  Index per_sequence = 0;
  Index per_earlier_row = 0;  ///< For each row of the sequences before it.
  Index per_step = 0;
  const Index* step_rows = nullptr;  ///< If steps are unevenly spaced, the first row of each.

  static RowMap ragged(Index row_stride) noexcept { return {0, row_stride, row_stride}; }

  Index operator()(const Sequence& sequence, Index step) const noexcept {
    return sequence.index * per_sequence + sequence.first_row * per_earlier_row +
           (step_rows != nullptr ? step_rows[step] : step) * per_step;
  }
};

class Schedule {
 public:
  /// Validates the batch against an input of shape [rows, C] or [N, S, C].
  Schedule(const Batch& batch, const Dims& input_shape);

  Group sequences() const noexcept { return sequences_; }
  Index rows() const noexcept { return rows_; }
  bool padded() const noexcept { return padded_; }

  /// The map of an array whose leading axes are those of the input.
  RowMap row_map(const Dims& strides) const noexcept;

  /// Cuts the sequences into about `shares` groups with equal numbers of rows, and further until
  /// none has more than `most_sequences`.
  std::vector<Group> split(Index shares, Index most_sequences) const;

 private:
  void add(Index length);
  void add_lengths(std::span<const Index> lengths, const Dims& input_shape);
  void add_offsets(std::span<const Index> offsets, const Dims& input_shape);
  void add_batch_sizes(std::span<const Index> sizes, const Dims& input_shape);

  std::vector<Sequence> sequences_;
  std::vector<Index> step_rows_;
  Index rows_ = 0;
  bool padded_;
};

}  // namespace raggedrnn::detail
