// The LSTM as sweeps.
#pragma once

#include <string>

#include "cells/plain_cell.h"
#include "raggedrnn/cells.h"

namespace raggedrnn::detail {

PlainCell read_cell(const std::string& prefix, const LstmCell& cell);

}  // namespace raggedrnn::detail
