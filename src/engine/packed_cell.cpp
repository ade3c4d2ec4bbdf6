#include "engine/packed_cell.h"

#include <algorithm>

#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// The activation of one gate of one unit takes about as long as this many multiply-adds.
constexpr Index kGateCost = 32;

const kernels::ProductKernels& kernels_for(Precision precision, const PlainMatrix& matrix,
                                           const kernels::Table& table) {
  switch (precision) {
    case Precision::f32:
      return *table.f32;
    case Precision::bf16:
      return *table.bf16;
    case Precision::int8:
      return matrix.code_scales.empty() ? *table.int8 : *table.any_int8;
  }
  fail("precision: expected f32, bf16 or int8, got ", static_cast<int>(precision));
}

PackedMatrix pack(const PlainMatrix& matrix, StripOrder order, Precision precision,
                  const kernels::Table& table, kernels::Grid grid = {}) {
  PackedMatrix packed(matrix, order, kernels_for(precision, matrix, table), grid);
  if (packed.kernels().emulated) packed.add_widened(matrix, order, *table.f32);
  return packed;
}

/// The precision of a product that has none of its own. Where the rows are this short, converting
/// them and their sums takes longer than the cheaper multiplications save.
Precision default_precision(const Arithmetic& mode, Index rows, Index columns) {
  constexpr Index kMostF32Rows = 4;
  constexpr Index kMostF32Weights = 768;
  const bool is_small = rows <= kMostF32Rows || rows * columns <= kMostF32Weights;
  const bool is_low = mode.precision == Precision::bf16 || mode.precision == Precision::int8;
  return is_small && is_low && !mode.rounds_state ? Precision::f32 : mode.precision;
}

/// A cell that would leave half of every vector empty is 10 to 45 % faster in vectors of half the
/// width, which divide faster and have more execution ports. With a wide input it is not, since the
/// narrow kernels lack the native dot products.
const kernels::Table& table_for(const PlainCell& cell, const Isa& isa) {
  const Index lanes = isa.narrow.f32->lanes;
  const bool is_small = std::max(cell.units, cell.outputs) <= lanes && cell.input.rows <= 3 * lanes;
  return is_small ? isa.narrow : isa.table;
}

kernels::Finish narrow_finish(const kernels::SweepKernels& widest, Index units,
                              const kernels::Table& products) {
  if (products.f32->lanes != kernels::kNarrowLanes || units > 8) return nullptr;
  return units > 4 ? widest.of_8_units : widest.of_4_units;
}

}  // namespace

PackedCell::PackedCell(const PlainCell& plain, const Arithmetic& mode, const Products& products,
                       const Isa& isa)
    : arithmetic(mode), inputs(plain.input.rows), outputs(plain.outputs), memory(plain.memory) {
  const kernels::Table& table = table_for(plain, isa);
  vector_kernels = table.vector;
  padded_units = round_up(plain.units, table.f32->lanes);
  memory_start = round_up(outputs, table.f32->lanes);
  for (Index first = 0; first < std::ssize(plain.unit_weights); first += plain.units) {
    unit_weights.resize(unit_weights.size() + padded_units);
    std::copy_n(&plain.unit_weights[first], plain.units, unit_weights.end() - padded_units);
  }

  const auto input_gates = static_cast<int>(plain.input.columns / plain.units);
  const Precision input_precision =
      products.input.value_or(default_precision(mode, inputs, plain.input.columns));
  input = pack(plain.input, {input_gates}, input_precision, table, mode.grid);
  if (products.guards_input && input_precision == Precision::int8) {
    finer_input = pack(plain.input, {input_gates}, Precision::bf16, table);
  }
  work_per_row = input.padded_columns() * (inputs + kGateCost);

  const Precision precision =
      products.recurrent.value_or(default_precision(mode, outputs, plain.input.columns));
  // A memory adds up the errors of the recurrent weights, and the coarser codes of limited pairs
  // were enough to change a voice detector's decisions.
  kernels::Table for_sweeps = table;
  if (memory > 0) for_sweeps.int8 = table.any_int8;
  for (const PlainSweep& sweep : plain.sweeps) {
    const Index units = sweep.target == Part::output ? outputs : plain.units;
    const auto gates = static_cast<int>(sweep.weights.columns / units);
    sweeps.push_back({
        .weights =
            pack(sweep.weights, {gates, /*interleaved=*/true}, precision, for_sweeps, mode.grid),
        .source = sweep.source,
        .target = sweep.target,
        .range = sweep.range,
        .finishing = {.finish = (table.cells->*sweep.finish).any,
                      .finish_narrow = narrow_finish(isa.table.cells->*sweep.finish, units, table),
                      .gates = gates,
                      .units = static_cast<int>(units),
                      .activations = plain.activations,
                      .unit_weights = unit_weights.empty() ? nullptr : unit_weights.data()},
    });
    work_per_row += sweeps.back().weights.padded_columns() * sweep.weights.rows;
  }
}

}  // namespace raggedrnn::detail
