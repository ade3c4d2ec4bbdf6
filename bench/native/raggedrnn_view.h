// The harness's arrays as raggedrnn takes them.
#pragma once

#include "elements.h"
#include "raggedrnn/view.h"

namespace bench {

namespace rr = raggedrnn;

/// Dense f32 or bf16.
inline rr::View view(Elements elements, const rr::Dims& shape) {
  if (elements.type() == Type::bf16) return {static_cast<rr::BFloat16*>(elements.data()), shape};
  return {static_cast<float*>(elements.data()), shape};
}

inline rr::View view(const Matrix& matrix) {
  return {matrix.data(), {matrix.rows(), matrix.columns()}};
}

}  // namespace bench
