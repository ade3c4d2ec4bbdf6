// The operator ai.raggedrnn.GRU, version 1. docs/onnx.md specifies it.
#pragma once

#include <atomic>

#include "onnxruntime/api.h"
#include "raggedrnn/gru.h"

namespace raggedrnn::onnxruntime {

enum Input : std::uint8_t { kX, kW, kR, kB, kSequenceLens, kInitialH, kInputs };
enum Output : std::uint8_t { kY, kFinalH, kOutputs };

/// Packs the weights once, and then serves any number of runs at a time.
class GruKernel {
 public:
  explicit GruKernel(const NodeInfo& node);

  void compute(OrtKernelContext* context);

 private:
  Index directions_;
  bool batch_first_;
  Gru gru_;
  std::atomic<int> most_threads_seen_ = 1;
};

}  // namespace raggedrnn::onnxruntime
