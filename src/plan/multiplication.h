// One matrix product with known addresses and constant weights, and the ways to make it smaller.
#pragma once

#include <limits>
#include <vector>

#include "plan/flow.h"

namespace raggedrnn::detail::plan {

/// In place of the address of an operand that is zero.
inline constexpr Address kNowhere = std::numeric_limits<Address>::min();

struct Multiplication {
  Index rows;
  Index depth;
  Index width;
  std::vector<Address> operands;  ///< [rows][depth]
  std::vector<float> weights;     ///< [depth][width], with the columns' gains.
  std::vector<Column> columns;
  Rectifier rectifier;
  Address results;
  Index stride;  ///< Of the rows of results.
};

/// Drops each k whose operands or weights are all zero, and joins those that have the same
/// operands. The rest are sorted so that those which move alike from row to row are neighbours.
Multiplication simplified(const Multiplication& product);

/// Some of the rows.
Multiplication part_of(const Multiplication& product, Index first_row, Index rows);

/// Each `factor` rows as one, whose results are theirs end to end. That fills the lanes where there
/// are few columns. Once simplified, it reads the overlap of a convolution's windows once.
Multiplication widened(const Multiplication& product, Index factor);

}  // namespace raggedrnn::detail::plan
