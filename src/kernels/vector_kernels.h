// The kernels that are no part of a matrix product.
#pragma once

#include "kernels/add.h"
#include "kernels/cast.h"
#include "kernels/layer_norm.h"
#include "kernels/table.h"
#include "kernels/viterbi.h"

namespace raggedrnn::kernels {
namespace {

[[maybe_unused]] constexpr VectorKernels kVectorKernels = {
    .widen = cast<false, Bf16Bits, float>,
    .narrow = cast<false, float, Bf16Bits>,
    .widen_uncached = cast<true, Bf16Bits, float>,
    .narrow_uncached = cast<true, float, Bf16Bits>,
    .f32 = {add<float>, layer_norm<float>},
    .bf16 = {add<Bf16Bits>, layer_norm<Bf16Bits>},
    .viterbi_step = viterbi_step,
};

}  // namespace
}  // namespace raggedrnn::kernels
