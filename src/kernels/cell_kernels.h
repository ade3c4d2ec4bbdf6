// The gate arithmetic of every cell.
#pragma once

#include "kernels/cells/dense.h"
#include "kernels/cells/elman.h"
#include "kernels/cells/finish.h"
#include "kernels/cells/gru.h"
#include "kernels/cells/lstm.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

inline constexpr CellKernels kCellKernels = {
    .gru_reset_after = kStepKernels<gru::ResetAfter>,
    .gru_gates = kSweepKernels<gru::Gates>,
    .gru_candidate = kSweepKernels<gru::Candidate>,
    .lstm_gates = kStepKernels<lstm::Gates>,
    .lstm_projection = kSweepKernels<lstm::Projection>,
    .elman = kStepKernels<Elman>,
    .dense = finish<DenseLayer<false>>,
    .dense_sigmoid = finish<DenseLayer<true>>,
};

}  // namespace
}  // namespace raggedrnn::kernels
