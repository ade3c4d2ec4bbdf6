// The operator ai.raggedrnn.GRU, version 1. docs/onnx.md specifies it.
#pragma once

#include <array>
#include <atomic>
#include <mutex>
#include <optional>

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
  enum class Direction : std::uint8_t { forward, reverse, bidirectional };

  void pack(const std::optional<Tensor>& w, const std::optional<Tensor>& r,
            const std::optional<Tensor>& b);
  const Gru& packed(const Call& call);

  Direction direction_;
  Index directions_;
  bool batch_first_;
  Reset reset_;
  std::array<Activation, 2> activations_;  ///< Forward, then reverse.
  Precision precision_;

  std::optional<Gru> gru_;
  std::atomic<bool> is_packed_ = false;
  std::mutex packing_;
  std::atomic<int> most_threads_seen_ = 1;
};

}  // namespace raggedrnn::onnxruntime
