// A stack of LSTM layers.
#pragma once

#include <vector>

#include "raggedrnn/rnn.h"  // IWYU pragma: export

namespace raggedrnn {

/// An Rnn that refuses any cell but an LstmCell.
class Lstm : public Rnn {
 public:
  explicit Lstm(const std::vector<RnnLayer>& layers, const RnnOptions& options = {});
};

}  // namespace raggedrnn
