// From a file's contents to the public models.
#pragma once

#include "file/body.h"
#include "plan/plan.h"
#include "raggedrnn/program.h"

namespace raggedrnn::detail {

Rnn rnn_of(const StoredStack& stored, const Metadata& metadata, const LoadOptions& options);

/// What a Program holds. It keeps neither the graph nor any plain weights.
struct LoadedProgram {
  static Program of(const StoredProgram& stored, const Metadata& metadata,
                    const LoadOptions& options);

  std::shared_ptr<const plan::Plan> plan;
  std::vector<FramePart> inputs;
  std::vector<FramePart> outputs;
  std::vector<FramePart> states;
  Precision precision;
  std::optional<double> sample_rate;
  Index delay;
  Metadata metadata;
};

}  // namespace raggedrnn::detail
