// The body of an .rrnn file: its metadata, and a stack of layers or a program. See docs/format.md.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "file/envelope.h"
#include "file/stored_program.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::detail {

/// The arguments of an Rnn, but for its metadata. Only their form has been checked.
struct StoredStack {
  std::shared_ptr<const StoredArrays> arrays;
  std::vector<RnnLayer> layers{};
  RnnOptions options{};
};

struct StoredModel {
  Metadata metadata;
  std::variant<StoredStack, StoredProgram> kind;
};

// Each body gets the oldest version that holds it.

/// For arguments that an Rnn has accepted.
Body encode_body(const std::vector<RnnLayer>& layers, const RnnOptions& options);
Body encode_body(const StoredProgram& program, const Metadata& metadata);

StoredModel decode_body(const Body& body);

}  // namespace raggedrnn::detail
