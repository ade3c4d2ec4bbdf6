// Rows of f32 values to the operands of a product.
#pragma once

#include "kernels/table.h"
#include "simd/dot.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

template <class Dot>
void encode(Rows<const float> from, int rows, int width, const Operands& to) noexcept {
  const Operands target = to;
  for (int row = 0; row < rows; ++row) {
    const float* values = from.base + from.offsets[row];
    auto* operands = reinterpret_cast<typename Dot::Operand*>(target.rows + row * target.row_bytes);
    for (int k = 0; k < width; k += kLanes) {
      Dot::encode(operands + k, load_up_to(values + k, width - k));
    }
  }
}

template <class Dot>
void encode_reset_state(const Step& step, int rows, const Operands& to) noexcept {
  const Operands target = to;
  const int width = step.hidden;
  for (int row = 0; row < rows; ++row) {
    const float* r =
        step.projected + row * step.projected_stride + ((width + kLanes - 1) & -kLanes);
    const float* h = step.state + row * step.state_stride;
    auto* operands = reinterpret_cast<typename Dot::Operand*>(target.rows + row * target.row_bytes);
    for (int k = 0; k < width; k += kLanes) {
      Dot::encode(operands + k, load_up_to(r + k, width - k) * load_up_to(h + k, width - k));
    }
  }
}

}  // namespace
}  // namespace raggedrnn::kernels
