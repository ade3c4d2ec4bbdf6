// Cuts one product into runs of strips, so that each core keeps its own weights in its own cache.
#pragma once

#include <algorithm>
#include <functional>

#include "kernels/tuning.h"
#include "matrix/packed_matrix.h"
#include "threads/crew.h"

namespace raggedrnn::detail {

/// How many cores gain from a product. A second row costs little more than the first, which waits
/// for the weights.
inline Index cores_worth(const PackedMatrix& matrix, Index rows) noexcept {
  return matrix.bytes() * ceil_div(rows, 2) / tuning::kLeastBytesPerCore;
}

/// Calls visit(area) for areas that cover the product, each with a multiple of `gates` strips.
template <class Visit>
void share_product(const Crew& crew, const PackedMatrix& matrix, int rows, int gates, Visit visit) {
  if (crew.size() == 1) return visit(matrix.area(rows));
  const Index vectors = matrix.weights()->strip_count / gates;
  const int pieces = crew.pieces_for(std::min(cores_worth(matrix, rows), vectors));
  if (pieces == 1) return visit(matrix.area(rows));
  const auto visit_piece = [=](int piece) {
    const auto start = [&](Index number) { return static_cast<int>(vectors * number / pieces); };
    visit({0, rows, start(piece) * gates, (start(piece + 1) - start(piece)) * gates});
  };
  crew.share(pieces, std::cref(visit_piece));
}

}  // namespace raggedrnn::detail
