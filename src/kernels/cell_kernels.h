// The gate arithmetic of every cell.
#pragma once

#include "kernels/cells/gru.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

inline constexpr CellKernels kCellKernels = {
    .gru_reset_after = gru::reset_after,
    .gru_gates = gru::gates,
    .gru_candidate = gru::candidate,
};

}  // namespace
}  // namespace raggedrnn::kernels
