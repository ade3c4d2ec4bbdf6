// The Elman cell as one sweep.
#pragma once

#include <string>

#include "cells/plain_cell.h"
#include "raggedrnn/cells.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const ElmanCell& cell);

}  // namespace raggedrnn::detail
