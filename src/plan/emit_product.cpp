// Chooses how a product is done.
#include <algorithm>
#include <numeric>

#include "plan/emit.h"
#include "plan/precision.h"
#include "plan/tiling.h"
#include "plan/vectors.h"

namespace raggedrnn::detail::plan {
namespace {

/// Some groups as one product, so far without weights.
Multiplication operands_of(Emitter& emitter, const Node& node, const Product& product, Index first,
                           Index count, Address results) {
  const auto columns = product.columns.begin() + first * product.width;
  Multiplication part{
      .rows = product.rows,
      .depth = count * product.depth,
      .width = count * product.width,
      .operands = {},
      .weights = {},
      .columns = {columns, columns + count * product.width},
      .rectifier = product.rectifier,
      .results = static_cast<Address>(results + first * product.width),
      .stride = product.groups * product.width,
  };
  part.operands.reserve(part.rows * part.depth);
  for (Index row = 0; row < part.rows; ++row) {
    const Index start = (row * product.groups + first) * product.depth;
    for (const Element element : std::span(node.operands[0]).subspan(start, part.depth)) {
      part.operands.push_back(emitter.flow.is_zero(element) ? kNowhere
                                                            : emitter.address_of(element));
    }
  }
  return part;
}

/// Each group's weights go on the diagonal.
void set_weights(Multiplication& part, const Flow& flow, const Element* weights,
                 const Product& product) {
  part.weights.resize(part.depth * part.width);
  for (Index k = 0; k < part.depth; ++k) {
    const Index first = k / product.depth * product.width;
    for (Index j = first; j < first + product.width; ++j) {
      part.weights[k * part.width + j] = flow.value_of(*weights++) * part.columns[j].gain;
    }
  }
}

/// Widens the product if that is cheaper, by a factor that leaves no lane empty.
void emit_in_f32(Emitter& emitter, const Multiplication& product) {
  constexpr Index kMostWidenedWeights = 1 << 18;
  const Index filling = emitter.lanes / std::gcd<Index>(emitter.lanes, product.width);
  std::vector<Index> factors{filling};
  if (product.width < Index{2} * emitter.lanes) factors.push_back(2 * filling);

  std::vector<Multiplication> best;
  double least = cycles_of(emitter, product);
  for (const Index factor : factors) {
    if (factor == 1 || factor > product.rows || product.stride != product.width ||
        factor * factor > kMostWidenedWeights / std::max<Index>(std::ssize(product.weights), 1)) {
      continue;
    }
    const Index rest = product.rows % factor;
    std::vector<Multiplication> parts;
    parts.push_back(simplified(widened(product, factor)));
    parts.push_back(simplified(part_of(product, product.rows - rest, rest)));
    const double cycles = cycles_of(emitter, parts[0]) + cycles_of(emitter, parts[1]);
    if (cycles < least) std::tie(least, best) = std::pair(cycles, std::move(parts));
  }
  if (best.empty()) emit_tiles(emitter, product);
  for (const Multiplication& part : best) emit_tiles(emitter, part);
}

/// The weights are first copied into strips.
void emit_with_computed_weights(Emitter& emitter, const Node& node, const Product& product,
                                Address results) {
  const Index lanes = emitter.lanes;
  const Index group_floats = round_up(product.width, lanes) * product.depth;
  const Address strips = emitter.take_scratch(product.groups * group_floats);
  Elements sources;
  std::vector<Address> targets;
  for (Index group = 0; group < product.groups; ++group) {
    for (Index first = 0; first < product.width; first += lanes) {
      for (Index k = 0; k < product.depth; ++k) {
        for (Index lane = 0; lane < std::min(lanes, product.width - first); ++lane) {
          sources.push_back(
              node.operands[1][(group * product.depth + k) * product.width + first + lane]);
          targets.push_back(static_cast<Address>(strips + group * group_floats +
                                                 first * product.depth + k * lanes + lane));
        }
      }
    }
  }
  copy_to(emitter, sources, targets);
  for (Index group = 0; group < product.groups; ++group) {
    emit_tiles(emitter, operands_of(emitter, node, product, group, 1, results),
               static_cast<Address>(strips + group * group_floats));
  }
}

}  // namespace

void emit(Emitter& emitter, const Node& node, const Product& product) {
  const bool has_weights = all_constant(node.operands[1]);
  if (has_weights && product.width == 1 && 2 * product.groups > emitter.lanes) {
    return emit_depthwise(emitter, node, product);
  }
  const Address results = emitter.place_results(node.results);
  if (!has_weights) return emit_with_computed_weights(emitter, node, product, results);

  Precision wanted = product.precision.value_or(emitter.precision);
  if (wanted == Precision::int8 && product.reads_magnitudes) wanted = Precision::int16;
  // Groups that would each fill only part of a vector are multiplied together.
  const Index lanes = emitter.lanes;
  const Index together = product.width < lanes ? lanes / std::gcd(lanes, product.width) : 1;
  for (Index first = 0; first < product.groups; first += together) {
    Multiplication part = operands_of(emitter, node, product, first,
                                      std::min(together, product.groups - first), results);
    set_weights(part, emitter.flow, &node.operands[1][first * product.depth * product.width],
                product);
    part = simplified(part);
    const Precision precision =
        precision_for(wanted, part.rows, part.weights, part.depth, emitter.isa);
    if (precision == Precision::f32) {
      emit_in_f32(emitter, part);
    } else {
      emit_in(precision, emitter, part);
    }
  }
}

}  // namespace raggedrnn::detail::plan
