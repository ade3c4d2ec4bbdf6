// The model and the batch that every contender is given.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <vector>

#include "matrix.h"

namespace bench {

enum class Kind : std::uint8_t { reset_before, reset_after, lstm };

/// Columns are G blocks of H. A GRU's are update, reset and candidate, and its update gate keeps
/// the state. An LSTM's are input, forget, candidate and output.
struct Cell {
  Matrix input_weights;      ///< [C, G * H]
  Matrix recurrent_weights;  ///< [H, G * H]
  Matrix bias;  ///< [G, H]. Reset-after adds a row: the bias of the candidate's recurrent product.
};

/// Rows first_row to first_row + length - 1 of the input and of the output.
struct Sequence {
  Index first_row;
  Index length;
};

using Sequences = std::vector<Sequence>;

struct Problem {
  /// Reads what bench/problem.py wrote.
  static Problem load(const std::filesystem::path& directory);

  Index layers = 0;
  Index directions = 0;  ///< 1: forward. 2: forward and backward.
  Index input_size = 0;
  Index hidden_size = 0;
  Kind kind{};
  bool streaming = false;  ///< One sequence, of which each call may see only one step.
  Sequences sequences;
  std::vector<Cell> cells;
  Matrix input;  ///< [rows, C]

  Index gates() const { return kind == Kind::lstm ? 4 : 3; }
  Index rows() const { return input.rows(); }
  Index output_size() const { return directions * hidden_size; }
  Index input_size_of(Index layer) const { return layer == 0 ? input_size : output_size(); }
  const Cell& cell(Index layer, Index direction) const {
    return cells[static_cast<std::size_t>(layer * directions + direction)];
  }
};

inline Index longest(const Sequences& sequences) {
  return std::ranges::max(sequences, {}, &Sequence::length).length;
}

Sequences longest_first(Sequences sequences);

/// Sorts by length and cuts into groups of `size`, the last of which may be smaller.
std::vector<Sequences> sorted_buckets(const Sequences& sequences, Index size);

}  // namespace bench
