#include "paddle/quantization.h"

#include <algorithm>
#include <cmath>

#include "platform/float_mode.h"
#include "platform/isa.h"
#include "platform/memory.h"
#include "threads/team.h"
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
const kernels::ProductKernels& code_kernels() { return *find_isa({}).table.int8; }

void check_pair(std::span<const float> values, std::span<const std::uint8_t> codes) {
  if (values.size() != codes.size()) {
    fail("codes: expected one for each of the ", values.size(), " values, got ", codes.size());
  }
  check_disjoint("codes", {codes.data(), {std::ssize(codes)}}, "values",
                 {values.data(), {std::ssize(values)}});
}

/// Calls visit(first, count) for pieces of an array, between which the call can be interrupted.
template <class Visit>
void for_each_piece(Index size, const Visit& visit) {
  constexpr Index kPiece = Index{1} << 20;
  Team({1}).run(1, ceil_div(size, kPiece), [&](Member& member, Index piece) {
    const Index count = std::min(kPiece, size - piece * kPiece);
    visit(piece * kPiece, count);
    member.progress.stop_after(count);
  });
}

}  // namespace

Quantization calibrate(std::span<const float> samples) {
  if (samples.empty()) fail("samples: expected at least one value, got none");
  const PlainArithmetic mode;
  float range = 1;
  for_each_piece(std::ssize(samples), [&](Index first, Index count) {
    for (const float sample : samples.subspan(first, count)) {
      if (!std::isfinite(sample)) fail("samples: expected finite values, got ", sample);
      range = std::max(range, std::abs(sample));
    }
  });
  return {kernels::kRangeCode / range, 128};
}

void quantize(std::span<const float> values, Quantization grid, std::span<std::uint8_t> codes) {
  const PlainArithmetic mode;
  check_pair(values, codes);
  for_each_piece(std::ssize(codes), [&, checked = checked_grid(grid)](Index first, Index count) {
    code_kernels().write_codes(&values[first], &codes[first], count, checked);
  });
}

void dequantize(std::span<const std::uint8_t> codes, Quantization grid, std::span<float> values) {
  const PlainArithmetic mode;
  check_pair(values, codes);
  for_each_piece(std::ssize(codes), [&, checked = checked_grid(grid)](Index first, Index count) {
    code_kernels().read_codes(&codes[first], &values[first], count, checked);
  });
}

}  // namespace paddle
}  // namespace raggedrnn
