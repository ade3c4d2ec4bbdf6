#include "plan/precision.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "plan/passes.h"

namespace raggedrnn::detail::plan {
namespace {

/// The root of the mean square of the columns' largest magnitudes, over that of all weights. It is
/// 3 to 4 for normally distributed ones, and int8's error grows in proportion.
double peakedness(std::span<const float> weights, Index depth) {
  const Index width = std::ssize(weights) / depth;
  std::vector<double> peaks(width);
  double total = 0;
  for (Index k = 0; k < depth; ++k) {
    for (Index j = 0; j < width; ++j) {
      const double square = double{weights[k * width + j]} * weights[k * width + j];
      peaks[j] = std::max(peaks[j], square);
      total += square;
    }
  }
  return std::sqrt(std::reduce(peaks.begin(), peaks.end()) * static_cast<double>(depth) / total);
}

}  // namespace

void find_magnitudes(Flow& flow) {
  const std::vector<int> makers = flow.makers();
  for (Node& node : flow.nodes) {
    auto* product = std::get_if<Product>(&node.kind);
    if (product == nullptr) continue;
    for_each_maker(makers, node.operands[0], [&](int maker) {
      const Map* map = std::get_if<Map>(&flow.nodes[maker].kind);
      product->reads_magnitudes |= map != nullptr && map->kernel == &MapKernels::sqrt;
    });
  }
}

/// These sizes change results, and docs/programs.md states them.
Precision precision_for(Precision wanted, Index rows, std::span<const float> weights, Index depth,
                        const Isa& isa) {
  constexpr Index kLeastDepth = 64;
  constexpr Index kLeastWeights = 8192;
  constexpr Index kLeastWidthForRows = 32;  // With fewer, encoding the rows outweighs the gain.
  constexpr Index kFewRows = 2;             // Their time is that of reading the weights.
  constexpr double kMostPeakedness = 7;     // Outliers then take a whole bit of the other codes.
  constexpr float kLargestWeight = 1e30F;
  const Index count = std::ssize(weights);
  if (wanted == Precision::f32) return wanted;
  if (depth < kLeastDepth || depth > kMaxWidth || count < kLeastWeights ||
      (rows > kFewRows && count < kLeastWidthForRows * depth)) {
    return Precision::f32;
  }
  const bool is_sparse = 2 * std::ranges::count(weights, 0.0F) > count;
  if (is_sparse ||
      !std::ranges::all_of(weights, [](float w) { return std::abs(w) < kLargestWeight; })) {
    return Precision::f32;
  }
  if (wanted == Precision::int8 && peakedness(weights, depth) > kMostPeakedness) {
    wanted = Precision::int16;
  }
  // There bf16 and int8 take 3 to 25 % longer than f32.
  if (isa.widens_slowly && (wanted != Precision::int16 || isa.table.int16->is_slow)) {
    return Precision::f32;
  }
  const bool only_reads_less = (wanted == Precision::bf16 && isa.table.bf16->emulated) ||
                               (wanted == Precision::int16 && isa.table.int16->is_slow);
  return only_reads_less && rows > kFewRows ? Precision::f32 : wanted;
}

}  // namespace raggedrnn::detail::plan
