// The small operators that surround a GRU, over f32 and bf16 arrays of any shape and strides.
//
// Values never depend on the layout, the thread count or the thread's floating-point mode, and
// subnormals are kept. Bad arguments throw std::invalid_argument before anything is written.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"

namespace raggedrnn {

struct OpOptions {
  std::string_view isa{};  ///< One of isas(), or empty for the default.
  Threads threads{};
};

/// Converts x to the type of `out`: to nearest, ties to even. `out` may be the very same view as x.
RAGGEDRNN_API void cast(const ConstView& x, const View& out, const OpOptions& options = {});

struct LayerNormOptions {
  /// Each is [K] or has the shape of the normalized axes.
  std::optional<ConstView> scale{};
  std::optional<ConstView> bias{};
  int axis = -1;  ///< This axis and all after it are normalized together, K values in all.
  double epsilon = 1e-5;
  /// Each is f32 with the shape of the leading axes. The variance excludes epsilon.
  std::optional<View> mean{};
  std::optional<View> variance{};
  std::string_view isa{};
  Threads threads{};
};

/// out = (x - mean) / sqrt(variance + epsilon) * scale + bias, right for any finite x. `out` has
/// the shape and type of x, and may be the very same view.
RAGGEDRNN_API void layer_norm(const ConstView& x, const View& out,
                              const LayerNormOptions& options = {});

/// Adds from left to right in f32, and rounds once. Inputs without elements are skipped; the rest
/// share one shape and type with `out`, which may be the very same view as any of them.
RAGGEDRNN_API void add_n(std::span<const ConstView> xs, const View& out,
                         const OpOptions& options = {});

}  // namespace raggedrnn
