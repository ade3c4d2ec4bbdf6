#include "gru/packed_matrix.h"

#include <algorithm>

namespace raggedrnn::detail {

std::vector<StripSource> strips_of(Index first_column, Index count, int lanes) {
  std::vector<StripSource> strips;
  for (Index done = 0; done < count; done += lanes) {
    strips.push_back({first_column + done, std::min<Index>(lanes, count - done)});
  }
  return strips;
}

PackedMatrix::PackedMatrix(const PlainMatrix& matrix, std::span<const StripSource> strips,
                           const kernels::GruKernels& kernels) {
  const Index lanes = kernels.lanes;
  const Index group = kernels.group;
  const Index groups = ceil_div(matrix.rows, group);
  const Index strip_bytes = staggered(groups * group * lanes * Index{sizeof(float)});
  const Index strip_count = std::ssize(strips);

  memory_ = Buffer(strip_count * (strip_bytes + lanes * Index{sizeof(float)}) + kCacheLine);
  std::fill_n(memory_.data(), memory_.size(), std::byte{0});
  Arena arena(memory_.data());
  auto* packed = arena.take<std::byte>(strip_count * strip_bytes);
  auto* bias = arena.take<float>(strip_count * lanes);
  weights_ = {packed, strip_bytes, static_cast<int>(strip_count), static_cast<int>(groups), bias};

  for (Index s = 0; s < strip_count; ++s) {
    const auto [first_column, columns] = strips[s];
    auto* strip = reinterpret_cast<float*>(packed + s * strip_bytes);
    for (Index k = 0; k < matrix.rows; ++k) {
      const float* from = &matrix.values[k * matrix.columns + first_column];
      float* to = strip + k / group * lanes * group + k % group;
      for (Index lane = 0; lane < columns; ++lane) to[lane * group] = from[lane];
    }
    std::copy_n(&matrix.bias[first_column], columns, bias + s * lanes);
  }
}

kernels::Operands take_operands(Arena& arena, Index rows, Index width,
                                const kernels::GruKernels& kernels) noexcept {
  const Index row_bytes = staggered(round_up(width, kernels.lanes) * kernels.operand_bytes);
  return {arena.take<std::byte>(rows * row_bytes), row_bytes};
}

}  // namespace raggedrnn::detail
