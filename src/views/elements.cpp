#include "views/elements.h"

namespace raggedrnn::detail {

void read_floats(ConstRun from, Index count, float* to) noexcept {
  const auto* values = static_cast<const float*>(from.data);
  for (Index i = 0; i < count; ++i) to[i] = values[i * from.stride];
}

void write_floats(const float* from, Index count, Run to) noexcept {
  auto* values = static_cast<float*>(to.data);
  for (Index i = 0; i < count; ++i) values[i * to.stride] = from[i];
}

void write_zeros(Index count, Run to) noexcept {
  auto* values = static_cast<float*>(to.data);
  for (Index i = 0; i < count; ++i) values[i * to.stride] = 0;
}

}  // namespace raggedrnn::detail
