#include "plan/multiplication.h"

#include <algorithm>
#include <cstdint>
#include <tuple>

namespace raggedrnn::detail::plan {
namespace {

/// How the operands of one k lie.
struct Walk {
  Index pace = 0;           ///< From one row to the next, in the middle.
  std::uint64_t shape = 0;  ///< A hash of all their addresses, less the first.
  Address first = kNowhere;
  Index k = 0;

  auto operator<=>(const Walk&) const = default;
};

std::vector<Walk> walks_of(const Multiplication& product) {
  std::vector<Walk> walks(product.depth);
  const Address* address = product.operands.data();
  for (Index row = 0; row < product.rows; ++row) {
    for (Walk& walk : walks) {
      if (walk.first == kNowhere) walk.first = *address;
      const Index distance = *address == kNowhere ? kNowhere : Index{*address} - walk.first;
      walk.shape = (walk.shape ^ walk.shape >> 29) * 0x9E3779B97F4A7C15 + distance;
      ++address;
    }
  }
  const Address* middle = product.operands.data() + product.rows / 2 * product.depth;
  for (Index k = 0; k < product.depth; ++k) {
    walks[k].k = k;
    if (product.rows > 1) walks[k].pace = Index{middle[k]} - middle[k - product.depth];
  }
  return walks;
}

}  // namespace

Multiplication simplified(const Multiplication& product) {
  const auto& [rows, depth, width, operands, weights, columns, rectifier, results, stride] =
      product;
  const auto weights_of = [&](Index k) {
    return std::span(product.weights).subspan(k * product.width, product.width);
  };
  const auto are_same = [&](const Walk& a, const Walk& b) {
    bool same = a.shape == b.shape && a.first == b.first;
    for (Index at = 0; same && at < std::ssize(product.operands); at += product.depth) {
      same = product.operands[at + a.k] == product.operands[at + b.k];
    }
    return same;
  };
  std::vector<Walk> walks = walks_of(product);
  std::erase_if(walks, [&](const Walk& walk) {
    return walk.first == kNowhere ||
           std::ranges::all_of(weights_of(walk.k), [](float w) { return w == 0; });
  });
  std::ranges::sort(walks);

  Multiplication result{rows, 0, width, {}, {}, columns, rectifier, results, stride};
  std::vector<Index> kept;
  for (std::size_t i = 0; i < walks.size(); ++i) {
    const auto own = weights_of(walks[i].k);
    if (i > 0 && are_same(walks[i - 1], walks[i])) {
      const auto last = result.weights.end() - width;
      for (Index j = 0; j < width; ++j) last[j] += own[j];
    } else {
      kept.push_back(walks[i].k);
      result.weights.insert(result.weights.end(), own.begin(), own.end());
    }
  }
  result.depth = std::ssize(kept);
  result.operands.reserve(rows * result.depth);
  for (Index row = 0; row < rows; ++row) {
    for (const Index k : kept) result.operands.push_back(operands[row * depth + k]);
  }
  return result;
}

Multiplication part_of(const Multiplication& product, Index first_row, Index rows) {
  const auto first = product.operands.begin() + first_row * product.depth;
  return {rows,
          product.depth,
          product.width,
          {first, first + rows * product.depth},
          product.weights,
          product.columns,
          product.rectifier,
          static_cast<Address>(product.results + first_row * product.stride),
          product.stride};
}

Multiplication widened(const Multiplication& product, Index factor) {
  Multiplication wide = part_of(product, 0, product.rows / factor * factor);
  wide.rows /= factor;
  wide.depth *= factor;
  wide.width *= factor;
  wide.stride *= factor;
  wide.weights.assign(wide.depth * wide.width, 0);
  wide.columns.clear();
  for (Index i = 0; i < factor; ++i) {
    wide.columns.insert(wide.columns.end(), product.columns.begin(), product.columns.end());
    for (Index k = 0; k < product.depth; ++k) {
      std::copy_n(&product.weights[k * product.width], product.width,
                  &wide.weights[(i * product.depth + k) * wide.width + i * product.width]);
    }
  }
  return wide;
}

}  // namespace raggedrnn::detail::plan
