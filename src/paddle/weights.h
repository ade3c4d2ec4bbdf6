// Paddle's weights in the engine's layout and conventions.
#pragma once

#include <string>

#include "gru/plain_cell.h"
#include "raggedrnn/paddle.h"

namespace raggedrnn::detail {

/// Validates the weights, and quantizes them for int8. `suffix` follows the names in messages.
PlainCell read_paddle_cell(const paddle::GruWeights& weights, const std::string& suffix,
                           bool origin_mode, Precision precision);

}  // namespace raggedrnn::detail
