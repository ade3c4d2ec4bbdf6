// The steps of each kind of node. Each function places the node's results.
#pragma once

#include "plan/emitter.h"
#include "plan/multiplication.h"

namespace raggedrnn::detail::plan {

void emit(Emitter& emitter, const Node& node, const Map& map);
void emit(Emitter& emitter, const Node& node, const Reduce& reduce);
void emit(Emitter& emitter, const Node& node, const Normalize& normalize);
void emit(Emitter& emitter, const Node& node, const Product& product);
void emit(Emitter& emitter, const Node& node, const Recur& recur);

/// A product in any precision but f32.
void emit_in(Precision precision, Emitter& emitter, const Multiplication& product);

/// A product with constant weights and one column in each group.
void emit_depthwise(Emitter& emitter, const Node& node, const Product& product);

/// Returns where the elements lie end to end, and still do when the states have changed.
Address emit_output(Emitter& emitter, const Elements& elements);

/// The last steps of a frame. All states change as if at once.
void emit_next_states(Emitter& emitter, const Flow& flow);

}  // namespace raggedrnn::detail::plan
