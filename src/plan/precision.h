// Products in bf16, int8 and int16, which the engine's own kernels run.
#pragma once

#include "plan/emitter.h"
#include "plan/multiplication.h"

namespace raggedrnn::detail::plan {

/// The wanted precision if it makes this product faster, and else f32.
Precision precision_for(Precision wanted, Index rows, std::span<const float> weights, Index depth,
                        const Isa& isa);

void emit_in(Precision precision, Emitter& emitter, const Multiplication& product);

}  // namespace raggedrnn::detail::plan
