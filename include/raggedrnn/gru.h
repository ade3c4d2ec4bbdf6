// A stack of GRU layers.
#pragma once

#include <optional>
#include <vector>

#include "raggedrnn/rnn.h"  // IWYU pragma: export

namespace raggedrnn {

/// One or both directions. An output row is the forward state, then the backward state.
struct Layer {
  std::optional<GruCell> forward{};
  std::optional<GruCell> backward{};
};

using GruOptions = RnnOptions;

/// An Rnn whose cells are all GRUs.
class RAGGEDRNN_API Gru : public Rnn {
 public:
  explicit Gru(const std::vector<Layer>& layers, const GruOptions& options = {});
};

}  // namespace raggedrnn
