#include "paddle/weights.h"

#include <algorithm>
#include <cmath>

#include "cells/gru.h"
#include "platform/float_mode.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {
namespace detail {
namespace {

/// (Uz | Ur) [H, 2H] and Uc [H, H], end to end, as the one matrix (Uz | Ur | Uc).
std::vector<float> join_blocks(const std::vector<float>& blocks, Index hidden) {
  std::vector<float> joined(blocks.size());
  for (Index row = 0; row < hidden; ++row) {
    float* to = std::copy_n(&blocks[2 * hidden * row], 2 * hidden, &joined[3 * hidden * row]);
    std::copy_n(&blocks[2 * hidden * hidden + hidden * row], hidden, to);
  }
  return joined;
}

/// The caller has checked the type of weight_x.
CellMatrices read_blocked(const ConstView& weight_x, const ConstView& weight_h,
                          const std::string& suffix) {
  check_view("weight_h" + suffix, weight_h, {weight_x.type()});
  CellMatrices cell =
      read_matrices("weight_x" + suffix, weight_x, "weight_h" + suffix, weight_h, kGruGates);
  cell.recurrent.values = join_blocks(cell.recurrent.values, cell.recurrent.rows);
  return cell;
}

std::vector<float> scales_of(const CellMatrices& cell) {
  std::vector<float> scales = column_ranges(cell.input);
  std::ranges::transform(scales, column_ranges(cell.recurrent), scales.begin(),
                         [](float a, float b) { return kernels::kRangeCode / std::max(a, b); });
  return scales;
}

void check_scales(const std::string& name, const std::vector<float>& scales, Index columns) {
  if (scales.size() > 1 && std::ssize(scales) != columns) {
    fail(name, ": expected 1 or ", columns, " values, got ", scales.size());
  }
  for (const float scale : scales) {
    if (!std::isfinite(scale) || scale <= 0) {
      fail(name, ": expected finite, positive values, got ", scale);
    }
  }
}

/// Negates the columns of z, in any number of rows of 3H.
template <class T>
void negate_update_gate(std::vector<T>& values, Index hidden) {
  for (Index row = 0; row < std::ssize(values); row += 3 * hidden) {
    for (Index j = row; j < row + hidden; ++j) values[j] = -values[j];
  }
}

/// Replaces values by codes. The product is formed in f32, which decides near-ties as Paddle does.
void quantize_columns(PlainMatrix& matrix, const std::vector<float>& scales) {
  for (Index i = 0; i < std::ssize(matrix.values); ++i) {
    const float code = std::nearbyint(matrix.values[i] * scales[i % matrix.columns]);
    matrix.values[i] = std::clamp(code, -128.0F, 127.0F);
  }
}

}  // namespace

CellMatrices read_paddle_matrices(const paddle::GruWeights& weights, const std::string& suffix,
                                  bool origin_mode, Precision precision) {
  const PlainArithmetic mode;
  const bool int8 = precision == Precision::int8;
  const bool given_codes = int8 && weights.weight_x.type() == DataType::s8;
  check_view("weight_x" + suffix, weights.weight_x,
             {DataType::f32, given_codes ? DataType::s8 : DataType::bf16});
  CellMatrices cell = read_blocked(weights.weight_x, weights.weight_h, suffix);
  const Index hidden = cell.recurrent.rows;
  if (weights.bias) {
    check_view("bias" + suffix, *weights.bias, {DataType::f32});
    cell.input.bias = read_weights("bias" + suffix, *weights.bias, {1, 3 * hidden});
  }

  std::vector<float> scales = weights.scale_weights;
  check_scales("scale_weights" + suffix, scales, 3 * hidden);
  if (scales.empty() && given_codes) {
    fail("scale_weights", suffix, ": expected the scales that made the s8 weights, got none");
  }
  if (scales.empty()) scales = scales_of(cell);
  scales.resize(3 * hidden, scales.front());

  // Where z weighs the candidate, sigmoid(-a) = 1 - sigmoid(a) makes it weigh the state. Codes keep
  // their signs and their scales change sign instead, since -128 has no opposite.
  if (!origin_mode) {
    negate_update_gate(cell.input.bias, hidden);
    if (given_codes) negate_update_gate(scales, hidden);
  }
  for (PlainMatrix* matrix : {&cell.input, &cell.recurrent}) {
    if (!origin_mode && !given_codes) negate_update_gate(matrix->values, hidden);
    if (int8 && !given_codes) quantize_columns(*matrix, scales);
    if (int8) matrix->code_scales = scales;
  }
  return cell;
}

}  // namespace detail

std::vector<float> paddle::weight_scales(const ConstView& weight_x, const ConstView& weight_h) {
  const detail::PlainArithmetic mode;
  detail::check_view("weight_x", weight_x, {DataType::f32, DataType::bf16});
  return detail::scales_of(detail::read_blocked(weight_x, weight_h, ""));
}

}  // namespace raggedrnn
