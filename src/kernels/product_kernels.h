// The matrix products of one precision.
#pragma once

#include "kernels/encode.h"
#include "kernels/product.h"
#include "kernels/sweep.h"
#include "kernels/table.h"
#include "kernels/uneven.h"

namespace raggedrnn::kernels {
namespace {

template <class Dot>
constexpr ProductKernels kProductKernels = {
    .lanes = kLanes,
    .group = Dot::kGroup,
    .weight_bytes = sizeof(typename Dot::Weight),
    .operand_bytes = sizeof(typename Dot::Operand),
    .has_codes = kSumsCodes<Dot>,
    .zero_code = Dot::kZeroCode,
    .limits_pairs = Dot::kLimitsPairs,
    .zero_weight = Dot::kZeroWeight,
    .emulated = Dot::kParts > 1,
    .is_slow = Dot::kIsSlow,
    .encode = encode<Dot>,
    .find_uneven = kSumsCodes<Dot> ? find_uneven : nullptr,
    .multiply = multiply_area<Dot>,
    .sweep = sweep<Dot>,
    .round = round_in_place<Dot>,
    .read_codes = read_codes,
    .write_codes = write_codes,
};

}  // namespace
}  // namespace raggedrnn::kernels
