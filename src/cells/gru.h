// The GRU as sweeps.
#pragma once

#include <string>

#include "cells/checks.h"
#include "cells/plain_cell.h"
#include "raggedrnn/cells.h"

namespace raggedrnn::detail {

inline constexpr int kGruGates = 3;

/// `prefix` goes before the names in error messages.
PlainCell read_cell(const std::string& prefix, const GruCell& cell);

/// From matrices that have been checked.
PlainCell gru_cell(CellMatrices matrices, Reset reset, kernels::Activations activations);

}  // namespace raggedrnn::detail
