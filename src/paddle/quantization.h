// Paddle's static quantization of data.
#pragma once

#include "kernels/table.h"
#include "raggedrnn/paddle.h"

namespace raggedrnn::detail {

/// Throws for a scale or shift outside its range.
kernels::Grid checked_grid(paddle::Quantization grid);

}  // namespace raggedrnn::detail
