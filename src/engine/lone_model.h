// A small audio model as one loop: a lone cell, one linear output, and perhaps a skip.
#pragma once

#include <vector>

#include "engine/model.h"
#include "platform/memory.h"

namespace raggedrnn::detail {

/// It gives the bits of the layers' own kernels, without the set-up that each of them needs.
class LoneModel {
 public:
  static bool suits(const Model& model) noexcept;

  /// It advances this state, which is laid out as a Recurrence's.
  LoneModel(const Model& model, float* state);

  /// The caller holds a FlushSubnormals.
  void take_steps(const float* x, Index x_stride, float* y, Index y_stride,
                  Index count) const noexcept {
    loop_(arguments_, x, x_stride, y, y_stride, count);
  }

 private:
  Buffer input_weights_;
  std::vector<float> head_;
  std::vector<float> skip_;
  kernels::LoneModel arguments_{};
  decltype(kernels::LoneKernels::model_steps) loop_;
};

}  // namespace raggedrnn::detail
