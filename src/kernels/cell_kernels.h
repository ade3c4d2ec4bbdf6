// The gate arithmetic of every cell.
#pragma once

#include "kernels/cells/elman.h"
#include "kernels/cells/finish.h"
#include "kernels/cells/gru.h"
#include "kernels/cells/lstm.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

inline constexpr CellKernels kCellKernels = {
    .gru_reset_after = kSweepKernels<gru::ResetAfter>,
    .gru_gates = kSweepKernels<gru::Gates>,
    .gru_candidate = kSweepKernels<gru::Candidate>,
    .lstm_gates = kSweepKernels<lstm::Gates>,
    .lstm_projection = kSweepKernels<lstm::Projection>,
    .elman = kSweepKernels<Elman>,
};

}  // namespace
}  // namespace raggedrnn::kernels
