#include "engine/packed_cell.h"

#include <algorithm>

#include "kernels/tuning.h"

namespace raggedrnn::detail {
namespace {

/// Pads each block of `width` values with zeros.
std::vector<float> padded_blocks(const std::vector<float>& blocks, Index width, Index padded) {
  std::vector<float> result(blocks.size() / width * padded);
  for (Index block = 0; block * width < std::ssize(blocks); ++block) {
    std::copy_n(&blocks[block * width], width, &result[block * padded]);
  }
  return result;
}

}  // namespace

PackedCell::PackedCell(const PlainCell& plain, const Arithmetic& mode, const CellChoices& choices)
    : arithmetic(mode),
      table(choices.table),
      inputs(plain.input.rows),
      outputs(plain.outputs),
      memory(plain.memory),
      memory_start(round_up(outputs, table->f32->lanes)),
      padded_units(round_up(plain.units, table->f32->lanes)),
      input(plain.input, choices.input),
      unit_weights(padded_blocks(plain.unit_weights, plain.units, padded_units)),
      copies_sums(choices.copies_sums),
      lone(choices.lone) {
  const auto finishing = [&](kernels::Finish any, kernels::Finish side_by_side, int gates,
                             Part target) {
    return kernels::Finishing{
        .finish = any,
        .finish_side_by_side = side_by_side,
        .gates = gates,
        .units = static_cast<int>(plain.width_of(target)),
        .activations = plain.activations,
        .unit_weights = unit_weights.empty() ? nullptr : unit_weights.data(),
        .is_usual = plain.is_usual(),
    };
  };
  for (const MatrixFormat& finer : choices.finer_inputs)
    finer_inputs.emplace_back(plain.input, finer);
  dense_finishing = finishing(choices.finish_input, nullptr, 1, Part::output);
  work_per_row = input.padded_columns() * (inputs + tuning::kGateCost);

  for (const PlainSweep& sweep : plain.sweeps) {
    const auto& [format, any, side_by_side] = choices.sweeps[sweeps.size()];
    sweeps.push_back({{sweep.weights, format},
                      sweep.source,
                      sweep.target,
                      sweep.range,
                      finishing(any, side_by_side, format.order.gates, sweep.target)});
    work_per_row += sweeps.back().weights.padded_columns() * sweep.weights.rows;
  }
  if (lone) {
    const PlainMatrix& matrix = plain.sweeps.front().weights;
    lone_weights =
        PackedMatrix(lone->rounds_to_bf16 ? rounded_to_bf16(matrix) : matrix, lone->format)
            .row_by_row();
  }
}

kernels::Operands PackedCell::take_state_operands(Arena& arena, Index rows) const noexcept {
  const auto depth_of = [](const Sweep& sweep) { return sweep.weights.rows(); };
  return std::ranges::max_element(sweeps, {}, depth_of)->weights.take_operands(arena, rows);
}

}  // namespace raggedrnn::detail
