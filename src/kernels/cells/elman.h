// The Elman cell, which has no gate but its activation.
#pragma once

#include "kernels/cells/block.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

/// From h U to the new h.
struct Elman {
  static void finish(const Step& step, const Area& area, const float* sums, auto f) {
    const Block<1> block(step, area, sums);
    block.compute([&](auto at) { return f.function(block.total(at)); });
  }
};

}  // namespace
}  // namespace raggedrnn::kernels
