// A stack of LSTM layers.
#pragma once

#include <vector>

#include "raggedrnn/rnn.h"  // IWYU pragma: export

namespace raggedrnn {

/// An Rnn that refuses any recurrent cell but an LstmCell.
class RAGGEDRNN_API Lstm : public Rnn {
 public:
  explicit Lstm(const std::vector<RnnLayer>& layers, const RnnOptions& options = {});
};

}  // namespace raggedrnn
