// Runs one recurrent node, for the custom operators and the provider alike.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>

#include "onnxruntime/packing.h"
#include "onnxruntime/thread_census.h"

namespace raggedrnn::onnxruntime {

enum Output : std::uint8_t { kY, kFinalH, kFinalC };

/// Packs the weights once, and then serves any number of runs at a time.
class Kernel {
 public:
  /// If the weights are `vouched` to be constant, those that the runtime does not hold as the
  /// node's own constants, such as an outer graph's, are read from the first run.
  Kernel(const Recipe& recipe, const NodeInfo& node, bool vouched);

  void compute(OrtKernelContext* context);

 private:
  const Rnn& packed(const Call& call);

  Recipe recipe_;
  std::optional<Rnn> model_;  ///< From the first run on.
  /// Lets other nodes share the model. By this one's second run they have all been made, and have
  /// read their weights, so it is then dropped with its copy of them.
  std::shared_ptr<const PackedNode> shared_;
  std::atomic<bool> is_settled_ = false;  ///< After that, runs need no lock.
  std::mutex packing_;
  int cpus_ = default_threads();
  ThreadCensus census_;
};

}  // namespace raggedrnn::onnxruntime
