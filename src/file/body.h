// The body of an .rrnn file: a model's layers and options. See docs/format.md.
#pragma once

#include <list>
#include <span>
#include <vector>

#include "file/envelope.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::detail {

/// The arguments of an Rnn. Only their form has been checked.
struct StoredModel {
  std::list<std::vector<float>> arrays;  ///< What the views point to, so it must not be copied.
  std::vector<RnnLayer> layers;
  RnnOptions options;
};

/// For arguments that an Rnn has accepted.
Bytes encode_body(const std::vector<RnnLayer>& layers, const RnnOptions& options);

StoredModel decode_body(std::span<const std::byte> body);

}  // namespace raggedrnn::detail
