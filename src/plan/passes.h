// The rewritings of a Flow. None changes what it computes, except in rounding.
#pragma once

#include "plan/flow.h"
#include "platform/isa.h"

namespace raggedrnn::detail::plan {

/// Drops the nodes, rows, columns and single elements that no output or state depends on.
void prune(Flow& flow);

/// Makes each map and reduction go through its operand in the order in which that lies in memory.
/// Products write their channels side by side, so the whole frame comes to be channels last,
/// however the model had it.
void follow_operands(Flow& flow);

/// Lays out each state as the step that writes it does, and older frames of a cache before newer.
void follow_writers(Flow& flow);

/// Merges nodes for which there is one kernel. It needs follow_operands, and leaves work for prune.
void fuse(Flow& flow);

/// Gives each recurrence's x W + b to an ordinary product, and braids small, independent cells.
void split_recurrences(Flow& flow, const Isa& isa);

/// Marks the products of square roots. Those are the magnitudes of a spectrum, whose faint bins one
/// scale of int8 would lose.
void find_magnitudes(Flow& flow);

}  // namespace raggedrnn::detail::plan
