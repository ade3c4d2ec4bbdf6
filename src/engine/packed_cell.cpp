#include "engine/packed_cell.h"

#include <algorithm>

#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// The activation of one gate of one unit takes about as long as this many multiply-adds.
constexpr Index kGateCost = 32;

const kernels::ProductKernels& kernels_for(Precision precision, const kernels::Table& table) {
  switch (precision) {
    case Precision::f32:
      return *table.f32;
    case Precision::bf16:
      return *table.bf16;
    case Precision::int8:
      return *table.int8;
  }
  fail("precision: expected f32, bf16 or int8, got ", static_cast<int>(precision));
}

/// A cell that would leave half of every vector empty is 10 to 45 % faster in vectors of half the
/// width, which divide faster and have more execution ports. With a wide input it is not, since the
/// narrow kernels lack the native dot products.
const kernels::Table& table_for(const PlainCell& cell, const Isa& isa) {
  const Index lanes = isa.narrow.f32->lanes;
  const bool is_small = std::max(cell.units, cell.outputs) <= lanes && cell.input.rows <= 4 * lanes;
  return is_small ? isa.narrow : isa.table;
}

}  // namespace

PackedCell::PackedCell(const PlainCell& plain, const Arithmetic& mode, const Products& products,
                       const Isa& isa)
    : arithmetic(mode), inputs(plain.input.rows), outputs(plain.outputs), memory(plain.memory) {
  const kernels::Table& table = table_for(plain, isa);
  const kernels::ProductKernels& kernels =
      kernels_for(products.recurrent.value_or(mode.precision), table);
  vector_kernels = table.vector;
  padded_units = round_up(plain.units, kernels.lanes);

  memory_start = round_up(outputs, kernels.lanes);
  for (Index first = 0; first < std::ssize(plain.unit_weights); first += plain.units) {
    unit_weights.resize(unit_weights.size() + padded_units);
    std::copy_n(&plain.unit_weights[first], plain.units, unit_weights.end() - padded_units);
  }

  const auto input_gates = static_cast<int>(plain.input.columns / plain.units);
  const Precision input_precision = products.input.value_or(mode.precision);
  input = PackedMatrix(plain.input, {input_gates}, kernels_for(input_precision, table), mode.grid);
  if (products.guards_input && input_precision == Precision::int8) {
    finer_input.emplace(plain.input, StripOrder{input_gates}, *table.bf16);
  }
  work_per_row = input.padded_columns() * (inputs + kGateCost);

  for (const PlainSweep& sweep : plain.sweeps) {
    const Index units = sweep.target == Part::output ? outputs : plain.units;
    const auto gates = static_cast<int>(sweep.weights.columns / units);
    sweeps.push_back({
        .weights = {sweep.weights, {.gates = gates, .interleaved = true}, kernels, mode.grid},
        .source = sweep.source,
        .target = sweep.target,
        .range = sweep.range,
        .finishing = {.finish = table.cells->*sweep.finish,
                      .gates = gates,
                      .units = static_cast<int>(units),
                      .activations = plain.activations,
                      .unit_weights = unit_weights.empty() ? nullptr : unit_weights.data()},
    });
    work_per_row += sweeps.back().weights.padded_columns() * sweep.weights.rows;
  }
}

}  // namespace raggedrnn::detail
