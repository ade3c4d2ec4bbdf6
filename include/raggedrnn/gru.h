// A stack of trained GRU layers, run over batches of sequences that differ in length.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"

namespace raggedrnn {

/// The widest input or state of a cell. Up to here, sums of 8-bit products fit 32 bits.
inline constexpr Index kMaxWidth = 65536;
inline constexpr int kMaxLayers = 1024;

/// Whether the reset gate acts before or after the recurrent product. Weights trained with one
/// are wrong with the other, so there is no default: a Reset left at zero is refused.
enum class Reset : std::uint8_t { before = 1, after };

enum class Activation : std::uint8_t { tanh, relu };

/// How the operands of the matrix products are stored and multiplied. The gates and the carried
/// state are f32 in all three, and int8 needs no calibration.
enum class Precision : std::uint8_t { f32, bf16, int8 };

/// One direction of one layer. Columns are three blocks of H: update z, reset r, candidate c.
/// With W, U, b and d for the four arrays, each f32 or bf16, and g for the activation:
///
///   z  = sigmoid(x Wz + bz + h Uz + dz)
///   r  = sigmoid(x Wr + br + h Ur + dr)
///   c  = g(x Wc + bc + (r * h) Uc + dc)     Reset::before
///   c  = g(x Wc + bc + r * (h Uc + dc))     Reset::after
///   h' = z * h + (1 - z) * c
struct GruCell {
  ConstView input_weights;                    ///< [C, 3H]
  ConstView recurrent_weights;                ///< [H, 3H]
  std::optional<ConstView> bias{};            ///< [3H]
  std::optional<ConstView> recurrent_bias{};  ///< [3H]
  Reset reset{};
  Activation activation = Activation::tanh;
};

/// One or both directions. An output row is the forward state, then the backward state.
struct Layer {
  std::optional<GruCell> forward{};
  std::optional<GruCell> backward{};
};

/// Says which rows of an input form which sequence. It refers to the caller's numbers.
class Batch {
 public:
  enum class Kind : std::uint8_t { whole, lengths, offsets, batch_sizes };

  /// Every row counts: [rows, C] is one sequence, and [N, S, C] is N sequences of S steps.
  Batch() = default;

  /// N lengths, in any order: of consecutive runs of [rows, C], or within a padded [N, S, C].
  static Batch from_lengths(std::span<const Index> lengths) { return {Kind::lengths, lengths}; }

  /// N + 1 offsets into [rows, C]: sequence n owns rows offsets[n] to offsets[n + 1] - 1.
  static Batch from_offsets(std::span<const Index> offsets) { return {Kind::offsets, offsets}; }

  /// PyTorch's PackedSequence: [rows, C] holds step 0 of sizes[0] sequences, then step 1 of the
  /// first sizes[1] of them, and so on.
  static Batch from_batch_sizes(std::span<const Index> sizes) { return {Kind::batch_sizes, sizes}; }

  Kind kind() const noexcept { return kind_; }
  std::span<const Index> values() const noexcept { return values_; }

 private:
  Batch(Kind kind, std::span<const Index> values) : kind_(kind), values_(values) {}

  Kind kind_ = Kind::whole;
  std::span<const Index> values_;
};

struct GruOptions {
  Precision precision = Precision::f32;
  std::string_view isa{};  ///< One of isas(), or empty for the default.
};

/// A state is f32 [N, state_size()]: each layer's forward and then backward state, side by side.
/// When all cells have one width it may be [N, cells, H], whose strides can express [cells, N, H].
struct RunOptions {
  std::optional<ConstView> initial_state{};  ///< Zeros if absent.
  std::optional<View> final_state{};         ///< May be the very same view as initial_state.
  Threads threads{};
};

namespace detail {
class Model;
}

/// Immutable, cheap to copy, and safe to run from many threads at once. Bad arguments throw
/// std::invalid_argument before anything is written.
class Gru {
 public:
  /// Packs the weights. The views are not used afterwards.
  explicit Gru(const std::vector<Layer>& layers, const GruOptions& options = {});

  /// Maps x [rows, C] to y [rows, output_size()], or padded x [N, S, C] to y [N, S, output_size()],
  /// which is zero past each sequence's end. Time-major data is a matter of strides. The last axis
  /// of y may be split into [directions, H], to give the directions a stride of their own.
  /// x and y are both f32 or both bf16, whatever the precision.
  void run(const ConstView& x, const Batch& batch, const View& y,
           const RunOptions& options = {}) const;

  Index input_size() const noexcept;
  Index output_size() const noexcept;
  Index state_size() const noexcept;
  Precision precision() const noexcept;
  std::string_view isa() const noexcept;

 private:
  friend class Stream;

  std::shared_ptr<const detail::Model> model_;
};

}  // namespace raggedrnn
