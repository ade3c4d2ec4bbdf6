#include "gru/model.h"

#include <algorithm>
#include <utility>

#include "runtime/float_mode.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

/// The gates of a hidden unit take about as long as this many more inputs would.
constexpr Index kGateCost = 32;

void pack(const PlainCell& plain, PackedCell& cell) {
  const kernels::GruKernels& kernels = *cell.kernels;
  const kernels::Grid grid = cell.arithmetic.grid;
  std::vector<StripSource> by_gate;
  for (Index gate = 0; gate < 3; ++gate) {
    std::ranges::copy(strips_of(gate * cell.hidden, cell.hidden, kernels.lanes),
                      std::back_inserter(by_gate));
  }
  const std::size_t vectors = by_gate.size() / 3;

  cell.input = PackedMatrix(plain.input, by_gate, kernels, grid);
  if (cell.reset == Reset::before) {
    cell.recurrent =
        PackedMatrix(plain.recurrent, std::span(by_gate).first(2 * vectors), kernels, grid);
    cell.candidate = PackedMatrix(plain.recurrent, std::span(by_gate).last(vectors), kernels, grid);
  } else {
    std::vector<StripSource> by_unit(by_gate.size());
    for (std::size_t i = 0; i < by_unit.size(); ++i) by_unit[i] = by_gate[i % 3 * vectors + i / 3];
    cell.recurrent = PackedMatrix(plain.recurrent, by_unit, kernels, grid);
  }
}

const kernels::GruKernels* kernels_for(Precision precision, const kernels::Table& table) {
  switch (precision) {
    case Precision::f32:
      return table.f32;
    case Precision::bf16:
      return table.bf16;
    case Precision::int8:
      return table.int8;
  }
  fail("precision: expected f32, bf16 or int8, got ", static_cast<int>(precision));
}

/// A cell that would leave half of every vector empty is 10 to 45 % faster in narrower ones, which
/// divide faster and have more ports. Not so with a wide input, where native dot products count.
const kernels::Table& table_for(const PlainCell& cell, const kernels::Isa& isa) {
  const Index lanes = isa.narrow.f32->lanes;
  return cell.recurrent.rows <= lanes && cell.input.rows <= 4 * lanes ? isa.narrow : isa.table;
}

}  // namespace

Model::Model(const Arithmetic& arithmetic, std::string_view isa)
    : arithmetic_(arithmetic), isa_(&kernels::find_isa(isa)) {}

void Model::add_layer(const std::optional<PlainCell>& forward,
                      const std::optional<PlainCell>& backward) {
  const PlainArithmetic mode;
  const std::size_t number = layers_.size();
  if (!forward && !backward) {
    fail("layer ", number, ": expected a forward or a backward cell, got neither");
  }
  PackedLayer layer;
  for (const auto* direction : {&forward, &backward}) {
    if (!direction->has_value()) continue;
    const PlainCell& plain = **direction;
    const Index inputs = plain.input.rows;
    if (number > 0 && inputs != output_size()) {
      fail("layer ", number, ": expected an input width of ", output_size(),
           ", which the layer before it gives, got ", inputs);
    }
    if (!layer.cells.empty() && inputs != layer.cells.front().inputs) {
      fail("layer ", number, ": expected one input width in both directions, got ",
           layer.cells.front().inputs, " and ", inputs);
    }
    const kernels::Table& table = table_for(plain, *isa_);
    PackedCell& cell = layer.cells.emplace_back(PackedCell{
        .arithmetic = arithmetic_,
        .kernels = kernels_for(precision(), table),
        .vector_kernels = table.vector,
        .inputs = inputs,
        .hidden = plain.recurrent.rows,
        .reset = plain.reset,
        .activation = plain.activation,
        .backward = direction == &backward,
        .work_per_row = 3 * round_up(plain.recurrent.rows, table.f32->lanes) *
                        (inputs + plain.recurrent.rows + kGateCost),
        .number = cell_count_++,
        .state_column = state_size_,
        .output_column = layer.outputs,
    });
    pack(plain, cell);
    state_size_ += cell.hidden;
    layer.outputs += cell.hidden;
  }
  layers_.push_back(std::move(layer));
}

}  // namespace raggedrnn::detail
