// PaddlePaddle's fusion_gru and multi_gru, with Paddle's tensors, attributes and rounding.
//
// Both are immutable and safe to run from many threads. Bad arguments throw std::invalid_argument
// before anything is written.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "raggedrnn/gru.h"

namespace raggedrnn::paddle {

/// The one grid that holds the input, the state and the output in int8:
///
///   code = clamp(round(value * scale + shift), 0, 255)      value = (code - shift) / scale
///
/// Ties round to even, and NaN gets the code of 0.
struct Quantization {
  float scale = 1;  ///< Scale_data: finite and positive.
  float shift = 0;  ///< Shift_data: from 0 to 255.
};

struct Mode {
  /// X is f32, bf16 or u8 accordingly. Unlike Gru, bf16 and int8 round the state at every step.
  Precision data_type = Precision::f32;
  /// Hidden is f32 instead of the type of X. That adds no precision.
  bool force_fp32_output = false;
  Quantization data{};
};

/// One direction of one layer. The two matrices are both f32, both bf16 or, in int8, both s8.
struct GruWeights {
  ConstView weight_x;  ///< [C, 3H]
  /// Of shape [H, 3H], but holding (Uz | Ur) [H, 2H] and then Uc [H, H], end to end.
  ConstView weight_h;
  std::optional<ConstView> bias{};  ///< f32 [1, 3H]
  /// For int8: 3H values, or one for all columns. Empty means weight_scales(), unless they are s8.
  std::vector<float> scale_weights{};
};

struct FusionGruOptions {
  bool is_reverse = false;
  bool origin_mode = false;  ///< Whether z weighs the old state, and not the candidate.
  Activation activation = Activation::tanh;  ///< Not relu in int8.
  Mode mode{};
  std::string_view isa{};
};

class RAGGEDRNN_API FusionGru {
 public:
  explicit FusionGru(const GruWeights& weights, const FusionGruOptions& options = {});

  /// Maps x, [T, C] or [T, 1, C] with N + 1 offsets, to hidden [T, H]. h0 [N, H] is f32 or bf16, or
  /// in int8 f32 or u8.
  void run(const ConstView& x, std::span<const Index> offsets, const View& hidden,
           const std::optional<ConstView>& h0 = {}, const Threads& threads = {}) const;

  Index output_size() const noexcept;
  DataType output_type() const noexcept { return output_type_; }

 private:
  std::shared_ptr<const detail::Model> model_;
  DataType output_type_;
};

struct MultiGruOptions {
  bool origin_mode = false;
  Mode mode{};
  std::string_view isa{};
};

/// A stack of bidirectional layers, each starting from zeros.
class RAGGEDRNN_API MultiGru {
 public:
  /// Entry 2k is layer k forward, and entry 2k + 1 is layer k backward.
  explicit MultiGru(const std::vector<GruWeights>& weights, const MultiGruOptions& options = {});

  /// Maps x, as for FusionGru, to hidden [T, 2H] for the last layer's H.
  void run(const ConstView& x, std::span<const Index> offsets, const View& hidden,
           const Threads& threads = {}) const;

  Index output_size() const noexcept;
  DataType output_type() const noexcept { return output_type_; }

 private:
  std::shared_ptr<const detail::Model> model_;
  DataType output_type_;
};

/// 127 over the largest magnitude, or 1e-12 if that is more, in each column of both matrices.
RAGGEDRNN_API std::vector<float> weight_scales(const ConstView& weight_x,
                                               const ConstView& weight_h);

/// The grid that covers these finite samples of the input, and [-1, 1], where the state lives.
RAGGEDRNN_API Quantization calibrate(std::span<const float> samples);

RAGGEDRNN_API void quantize(std::span<const float> values, Quantization grid,
                            std::span<std::uint8_t> codes);
RAGGEDRNN_API void dequantize(std::span<const std::uint8_t> codes, Quantization grid,
                              std::span<float> values);

}  // namespace raggedrnn::paddle
