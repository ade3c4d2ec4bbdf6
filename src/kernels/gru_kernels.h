// All that the engine needs of one precision.
#pragma once

#include "kernels/encode.h"
#include "kernels/gru_step.h"
#include "kernels/product.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

template <class Dot>
constexpr GruKernels kGruKernels = {
    .lanes = kLanes,
    .group = Dot::kGroup,
    .weight_bytes = sizeof(typename Dot::Weight),
    .operand_bytes = sizeof(typename Dot::Operand),
    .zero_code = Dot::kZeroCode,
    .encode = encode<Dot>,
    .encode_reset_state = encode_reset_state<Dot>,
    .multiply = multiply_area<Dot, 1>,
    .step_reset_after = recur<Dot, kGates, finish_reset_after>,
    .finish_reset_after = finish_reset_after,
    .gates_reset_before = recur<Dot, 1, finish_gates>,
    .candidate_reset_before = recur<Dot, 1, finish_candidate>,
    .round = round_in_place<Dot>,
    .read_codes = read_codes,
    .write_codes = write_codes,
};

}  // namespace
}  // namespace raggedrnn::kernels
