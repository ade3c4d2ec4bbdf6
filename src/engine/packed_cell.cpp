#include "engine/packed_cell.h"

#include <algorithm>

#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// The activation of one gate of one unit takes about as long as this many multiply-adds.
constexpr Index kGateCost = 32;

/// Larger weights leave the L1 cache, and gain more from sweeps that alternate in direction.
constexpr Index kMostLoneBytes = Index{32} << 10;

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

Buffer row_by_row(const PackedMatrix& matrix) {
  const kernels::Weights& packed = *matrix.weights();
  const Index vector_bytes = matrix.kernels().lanes * Index{sizeof(float)};
  Buffer rows((1 + Index{packed.groups}) * packed.strip_count * vector_bytes);
  std::byte* to = std::copy_n(reinterpret_cast<const std::byte*>(packed.bias),
                              packed.strip_count * vector_bytes, rows.data());
  for (Index k = 0; k < packed.groups; ++k) {
    for (Index strip = 0; strip < packed.strip_count; ++strip) {
      to = std::copy_n(packed.strips + strip * packed.strip_bytes + k * vector_bytes, vector_bytes,
                       to);
    }
  }
  return rows;
}

bool has_usual_activations(const PlainCell& cell) {
  const auto [function, hard_slope, clip] = cell.activations;
  return function == kernels::Function::tanh && hard_slope == 0 && clip == 0 &&
         cell.unit_weights.empty();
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
  if (is_dense()) {
    dense_finishing = {table.cells->*plain.finish_input, nullptr,           1,
                       static_cast<int>(outputs),        plain.activations, nullptr};
    is_plain_sample = outputs == 1 && plain.finish_input == &kernels::CellKernels::dense &&
                      plain.activations.function == kernels::Function::linear;
  }
  const bool multiplies_f32 =
      sweeps.size() == 1 && (sweeps[0].weights.is_f32() || sweeps[0].weights.kernels().emulated);
  if (multiplies_f32 && has_usual_activations(plain) &&
      sweeps[0].weights.form_for(kMaxWidth).bytes() <= kMostLoneBytes) {
    // Two vectors of half the width have the layout and the bits of one, and divide sooner.
    const kernels::Table& lone =
        padded_units == table.f32->lanes && plain.units > isa.narrow.f32->lanes ? isa.narrow
                                                                                : table;
    if (const Index vectors = padded_units / lone.f32->lanes;
        vectors <= kernels::kMostLoneVectors) {
      lone_steps = (lone.cells->*plain.sweeps[0].finish).lone[vectors - 1];
      const PlainMatrix& matrix = plain.sweeps[0].weights;
      lone_weights = row_by_row({sweeps[0].weights.is_f32() ? matrix : rounded_to_bf16(matrix),
                                 {input_gates, /*interleaved=*/true},
                                 *lone.f32});
    }
  }
}

}  // namespace raggedrnn::detail
