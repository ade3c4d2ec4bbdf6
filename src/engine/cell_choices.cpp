#include "engine/cell_choices.h"

#include <algorithm>

#include "kernels/tuning.h"
#include "matrix/codes.h"

namespace raggedrnn::detail {
namespace {

/// It comes from the ISA's widest vectors, even where the products use others.
kernels::Finish side_by_side_for(const kernels::SweepKernels& widest, Index units,
                                 const kernels::Table& products) {
  if (products.f32->lanes != kernels::kSideBySideLanes || units > 8) return nullptr;
  return units > 4 ? widest.of_8_units : widest.of_4_units;
}

/// For a small cell with the usual activations, whose only sweep multiplies in f32.
std::optional<LoneChoices> lone_for(const PlainCell& cell, const CellChoices& choices,
                                    const Isa& isa) {
  if (cell.sweeps.size() != 1 || !cell.is_usual()) return std::nullopt;
  const PlainSweep& sweep = cell.sweeps.front();
  const MatrixFormat& format = choices.sweeps.front().format;
  const kernels::Table& table = *choices.table;
  if (format.kernels != table.f32 && !format.kernels->emulated) return std::nullopt;
  const Index rows = round_up(sweep.weights.rows, format.kernels->group);
  if (MatrixFormat{table.f32, format.order}.bytes(rows, sweep.weights.columns) >
      tuning::kBytesWithinL1) {
    return std::nullopt;
  }

  // Units that fill most of one vector go in two of half the width instead. Those have the same
  // layout and bits, and their divisions end sooner, which shortens a step.
  const Index padded_units = round_up(cell.units, table.f32->lanes);
  const bool splits = padded_units == table.f32->lanes && cell.units > isa.half_width.f32->lanes;
  const kernels::Table& lone = splits ? isa.half_width : table;
  const Index vectors = padded_units / lone.f32->lanes;
  if (vectors > kernels::kMostLoneVectors) return std::nullopt;
  const kernels::LoneKernels loops = (lone.cells->*sweep.finish).lone[vectors - 1];
  if (loops.steps == nullptr) return std::nullopt;
  return LoneChoices{loops, {lone.f32, format.order}, format.kernels->emulated};
}

/// The answer is one for all its products, since a GRU's second sweep takes the ranges of its
/// first.
bool was_quantized(const PlainCell& cell) {
  return is_quantized(cell.sweeps.empty() ? cell.input : cell.sweeps.front().weights);
}

/// Lets uneven rows step up from int8 through int16 to f32. The tolerances change results, and
/// docs/precision.md states them. A faint value keeps one bit of itself in int8, and in int16 less
/// than bf16 would keep. The rows that stacked LSTMs pass each other on real speech stay under the
/// noise, with at most 0.04 and 2e-4.
void guard_input(const PlainCell& cell, CellChoices& choices) {
  const kernels::Table& table = *choices.table;
  for (MatrixFormat* format = &choices.input; format->kernels->has_codes;) {
    const bool is_int16 = format->kernels == table.int16;
    Tolerance tolerance = is_int16 ? Tolerance{128, 5e-4F} : Tolerance{2, 0.05F};
    // Without gates, the size of an error says nothing of its harm.
    if (!cell.saturates()) tolerance.noise = 0;
    format->tolerance = tolerance;
    const MatrixFormat finer{is_int16 || table.int16->is_slow ? table.f32 : table.int16,
                             format->order};
    format = &choices.finer_inputs.emplace_back(finer);
  }
}

}  // namespace

/// A cell that would leave half of every vector empty is 10 to 45 % faster in vectors of half the
/// width, which divide faster and have more execution ports. With a wide input it is not, since
/// those kernels lack the native dot products.
const kernels::Table& table_for(Index units, Index outputs, Index inputs, const Isa& isa) {
  const Index lanes = isa.half_width.f32->lanes;
  return std::max(units, outputs) <= lanes && inputs <= 3 * lanes ? isa.half_width : isa.table;
}

CellChoices choose_for(const PlainCell& cell, const Arithmetic& arithmetic,
                       const Products& products, const Isa& isa) {
  const kernels::Table& table = table_for(cell.units, cell.outputs, cell.input.rows, isa);
  const Index columns = cell.input.columns;
  const StripOrder by_gate{static_cast<int>(columns / cell.units)};
  const Precision of_input =
      products.input.value_or(arithmetic.precision_for(cell.input.rows, columns, table));
  const Precision of_state =
      products.recurrent.value_or(arithmetic.precision_for_state(cell.outputs, columns, table));
  const bool has_int8 = of_input == Precision::int8 || of_state == Precision::int8;
  const bool full_codes = cell.needs_full_codes || (has_int8 && was_quantized(cell));
  CellChoices choices{&table,
                      arithmetic.format_for(cell.input, by_gate, of_input, table, full_codes)};
  if (products.guards_input) guard_input(cell, choices);

  for (const PlainSweep& sweep : cell.sweeps) {
    const Index units = cell.width_of(sweep.target);
    const StripOrder by_unit{static_cast<int>(sweep.weights.columns / units), /*interleaved=*/true};
    choices.sweeps.push_back({
        .format = arithmetic.format_for(sweep.weights, by_unit, of_state, table, full_codes),
        .finish = (table.cells->*sweep.finish).any,
        .finish_side_by_side = side_by_side_for(isa.table.cells->*sweep.finish, units, table),
    });
  }
  choices.lone = lone_for(cell, choices, isa);
  if (cell.sweeps.empty()) choices.finish_input = table.cells->*cell.finish_input;
  choices.copies_sums = cell.outputs == 1 && cell.is_affine();
  return choices;
}

}  // namespace raggedrnn::detail
