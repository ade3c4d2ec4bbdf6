// Covers an f32 product with tiles, and writes their tapes.
#pragma once

#include "plan/emitter.h"
#include "plan/multiplication.h"

namespace raggedrnn::detail::plan {

/// Roughly, in cycles of a core that does two multiply-adds and two loads in each.
double cycles_of(const Emitter& emitter, const Multiplication& product);

/// Strips multiply only those rows of their weights that are not all zero.
void emit_tiles(Emitter& emitter, const Multiplication& product);

/// For weights that are values of the frame, at `strips`, in the layout of kernels::Weights.
void emit_tiles(Emitter& emitter, const Multiplication& product, Address strips);

}  // namespace raggedrnn::detail::plan
