#include "paddle/quantization.h"

#include <algorithm>
#include <cmath>

#include "kernels/registry.h"
#include "views/checks.h"
#include "views/errors.h"

namespace raggedrnn {

kernels::Grid detail::checked_grid(paddle::Quantization grid) {
  if (!std::isfinite(grid.scale) || grid.scale <= 0) {
    fail("scale_data: expected a finite, positive value, got ", grid.scale);
  }
  if (std::isnan(grid.shift) || grid.shift < 0 || grid.shift > 255) {
    fail("shift_data: expected 0 to 255, got ", grid.shift);
  }
  return {grid.scale, grid.shift};
}

namespace paddle {
namespace {

using namespace detail;

/// Every ISA gives the same codes and values.
const kernels::GruKernels& code_kernels() { return *kernels::find_isa({}).table.int8; }

void check_pair(std::span<const float> values, std::span<const std::uint8_t> codes) {
  if (values.size() != codes.size()) {
    fail("codes: expected one for each of the ", values.size(), " values, got ", codes.size());
  }
  check_disjoint("codes", {codes.data(), {std::ssize(codes)}}, "values",
                 {values.data(), {std::ssize(values)}});
}

}  // namespace

Quantization calibrate(std::span<const float> samples) {
  if (samples.empty()) fail("samples: expected at least one value, got none");
  float range = 1;
  for (const float sample : samples) {
    if (!std::isfinite(sample)) fail("samples: expected finite values, got ", sample);
    range = std::max(range, std::abs(sample));
  }
  return {kernels::kLargestCode / range, 128};
}

void quantize(std::span<const float> values, Quantization grid, std::span<std::uint8_t> codes) {
  check_pair(values, codes);
  code_kernels().write_codes(values.data(), codes.data(), std::ssize(codes), checked_grid(grid));
}

void dequantize(std::span<const std::uint8_t> codes, Quantization grid, std::span<float> values) {
  check_pair(values, codes);
  code_kernels().read_codes(codes.data(), values.data(), std::ssize(codes), checked_grid(grid));
}

}  // namespace paddle
}  // namespace raggedrnn
