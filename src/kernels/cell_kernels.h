// The gate arithmetic of every cell.
#pragma once

#include "kernels/cells/activations.h"
#include "kernels/cells/elman.h"
#include "kernels/cells/gru.h"
#include "kernels/cells/lstm.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

inline constexpr CellKernels kCellKernels = {
    .gru_reset_after = finish<gru::ResetAfter>,
    .gru_gates = finish<gru::Gates>,
    .gru_candidate = finish<gru::Candidate>,
    .lstm_gates = finish<lstm::Gates>,
    .lstm_projection = lstm::projection,
    .elman = finish<Elman>,
};

}  // namespace
}  // namespace raggedrnn::kernels
