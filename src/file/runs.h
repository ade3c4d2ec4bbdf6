// A graph's lists of elements, which a file stores as runs.
//
// In a run, each element is the one `distance` before it plus `step`. So a slice is its first
// element and one run of distance 1, and each further axis of a view is one more run, which repeats
// all before it.
#pragma once

#include "file/fields.h"
#include "graph/graph.h"

namespace raggedrnn::detail {

void write_runs(FieldWriter& file, const graph::Elements& elements);

/// Refuses a list longer than `most` before it makes room for it.
graph::Elements read_runs(FieldReader& file, Index most);

}  // namespace raggedrnn::detail
