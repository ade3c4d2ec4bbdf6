// A dense layer, as a cell with no sweeps and no state.
#pragma once

#include <string>

#include "cells/plain_cell.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const Dense& dense);

/// With no activation.
PlainCell dense_cell(PlainMatrix weights);

}  // namespace raggedrnn::detail
