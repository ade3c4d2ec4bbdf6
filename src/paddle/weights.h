// Paddle's weights in the engine's layout and conventions.
#pragma once

#include <string>

#include "cells/checks.h"
#include "raggedrnn/paddle.h"

namespace raggedrnn::detail {

/// Validates the weights, and quantizes them for int8. `suffix` follows the names in messages.
CellMatrices read_paddle_matrices(const paddle::GruWeights& weights, const std::string& suffix,
                                  bool origin_mode, Precision precision);

}  // namespace raggedrnn::detail
