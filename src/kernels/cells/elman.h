// The Elman cell, which has no gate but its activation.
#pragma once

#include "kernels/cells/block.h"

namespace raggedrnn::kernels {
namespace {

/// From h U to the new h.
struct Elman {
  static constexpr int kGates = 1;

  static auto result(const auto& block, auto at, auto f) {
    return f.function(flushed(block.total(at)));
  }
};

}  // namespace
}  // namespace raggedrnn::kernels
