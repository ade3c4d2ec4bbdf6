// A dense layer, which has only its activation.
#pragma once

#include "kernels/cells/block.h"

namespace raggedrnn::kernels {
namespace {

template <bool kSigmoid>
struct DenseLayer {
  static constexpr int kGates = 1;

  static auto result(const auto& block, auto at, auto f) {
    return kSigmoid ? f.gate(block.input(at).get()) : f.function(block.input(at).get());
  }
};

}  // namespace
}  // namespace raggedrnn::kernels
