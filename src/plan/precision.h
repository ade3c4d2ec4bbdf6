// Which of a program's products leave f32.
#pragma once

#include <span>

#include "platform/isa.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::detail::plan {

/// The wanted precision if it makes this product faster, and else f32. Weights that int8 would
/// round too coarsely get int16 instead.
Precision precision_for(Precision wanted, Index rows, std::span<const float> weights, Index depth,
                        const Isa& isa);

}  // namespace raggedrnn::detail::plan
