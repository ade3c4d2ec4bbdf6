// Chooses among the kernel tables at run time.
#pragma once

#include <string_view>

#include "kernels/table.h"

namespace raggedrnn::detail {

struct Isa {
  std::string_view name;
  kernels::Table table;
  /// Kernels of the same CPU with vectors half as wide, or else `table` again.
  kernels::Table half_width;
  bool widens_slowly;  ///< It has no vector instructions that widen bf16 or int8.
};

/// The ISA of that name, or the default for an empty one. Throws if this CPU does not run it.
const Isa& find_isa(std::string_view name);

/// Those that every CPU runs, for work that is done once, such as reading weights.
const kernels::VectorKernels& baseline_kernels() noexcept;

}  // namespace raggedrnn::detail
