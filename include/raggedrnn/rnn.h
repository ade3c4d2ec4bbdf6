// A stack of trained recurrent layers, run over batches of sequences that differ in length.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "raggedrnn/cells.h"
#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"

namespace raggedrnn {

inline constexpr int kMaxLayers = 1024;

/// How the operands of the matrix products are stored and multiplied. The gates and the carried
/// state are f32 in all four, and none needs calibration.
enum class Precision : std::uint8_t { f32, bf16, int8, int16 };

/// One or both directions. An output row is the forward cell's h, then the backward cell's.
struct RnnLayer {
  std::optional<Cell> forward{};
  std::optional<Cell> backward{};
  /// For this layer's product x W, or its products of the state, in place of the model's precision.
  std::optional<Precision> input_precision{};
  std::optional<Precision> recurrent_precision{};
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

/// Text that a model's file keeps for the host, in UTF-8 and without null characters.
using Metadata = std::map<std::string, std::string, std::less<>>;

struct RnnOptions {
  Precision precision = Precision::f32;
  std::string_view isa{};  ///< One of isas(), or empty for the default.
  std::optional<ConstView>
      skip{};  ///< [input_size, output_size]: adds x skip to the output, in f32.
  /// [state_size]: stands in for zeros in calls, new streams and resets.
  std::optional<ConstView> initial_state{};
  std::optional<double> sample_rate{};  ///< In Hz. It is only kept, for the host to read.
  bool keeps_plain_weights = true;      ///< A second copy, without which it cannot be saved.
  const Metadata* metadata = nullptr;   ///< It is copied.
};

struct LoadOptions {
  std::optional<Precision> precision{};  ///< In place of the saved one.
  std::string_view isa{};
};

/// A state is f32 [N, state_size()]: each layer's forward and then backward state, side by side.
/// When all cells' states have one width S it may be [N, cells, S], whose strides can express
/// [cells, N, S].
struct RunOptions {
  std::optional<ConstView> initial_state{};  ///< If absent, the stored one, or else zeros.
  std::optional<View> final_state{};         ///< May be the very same view as initial_state.
  Threads threads{};
  /// For hosts that keep the LSTMs' c apart from h, in the same forms. With initial_c,
  /// initial_state holds only each cell's h, and likewise with final_c.
  std::optional<ConstView> initial_c{};
  std::optional<View> final_c{};
};

namespace detail {
class Model;
struct Body;
}  // namespace detail

/// Immutable, cheap to copy, and safe to run from many threads at once. Bad arguments throw
/// std::invalid_argument before anything is written.
class RAGGEDRNN_API Rnn {
 public:
  /// Packs the weights. The views are not used afterwards.
  explicit Rnn(const std::vector<RnnLayer>& layers, const RnnOptions& options = {});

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
  std::optional<double> sample_rate() const noexcept;
  const Metadata& metadata() const noexcept;

  /// The contents of an .rrnn file, which docs/format.md specifies.
  std::vector<std::byte> to_bytes() const;

  /// A failure throws std::runtime_error, and leaves an existing file as it was.
  void save(const std::filesystem::path& path) const;

 private:
  friend class Stream;

  std::shared_ptr<const detail::Model> model_;
  std::shared_ptr<const detail::Body> unsealed_file_;
  std::shared_ptr<const Metadata> metadata_;
  std::optional<double> sample_rate_;
};

/// Reads an .rrnn file. One that is damaged or too new gets std::invalid_argument before any large
/// allocation, and one that cannot be read std::runtime_error. For a program, use load_program.
RAGGEDRNN_API Rnn load(const std::filesystem::path& path, const LoadOptions& options = {});
RAGGEDRNN_API Rnn load(std::span<const std::byte> bytes, const LoadOptions& options = {});

}  // namespace raggedrnn
