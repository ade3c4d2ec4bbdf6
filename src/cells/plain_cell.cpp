#include "cells/plain_cell.h"

#include "cells/dense.h"
#include "cells/elman.h"
#include "cells/gru.h"
#include "cells/lstm.h"

namespace raggedrnn::detail {

PlainCell read_any_cell(const std::string& prefix, const Cell& cell) {
  return std::visit([&](const auto& kind) { return read_cell(prefix, kind); }, cell);
}

}  // namespace raggedrnn::detail
