// A whole streaming model, which `raggedrnn convert --whole` has compiled into an .rrnn file.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "raggedrnn/rnn.h"  // IWYU pragma: export

namespace raggedrnn {

/// One of a model's arrays, as a part of a flat row. It is dense, in the model's own layout.
struct FramePart {
  std::string name;
  Dims shape;
  Index offset;
  Index size;
};

namespace detail {
struct LoadedProgram;
}

/// A frame is flat: the inputs that are no states lie end to end in one row, in the model's order,
/// and likewise the outputs and the states. So a Stream serves a Program just as it does an Rnn.
///
/// Immutable, cheap to copy, and safe to run from many threads at once.
class RAGGEDRNN_API Program {
 public:
  /// As Rnn::run, with a frame in each row. A state is [N, state_size()], and by default zeros.
  /// It has no initial_c or final_c.
  void run(const ConstView& x, const Batch& batch, const View& y,
           const RunOptions& options = {}) const;

  std::span<const FramePart> inputs() const noexcept;
  std::span<const FramePart> outputs() const noexcept;
  std::span<const FramePart> states() const noexcept;

  Index input_size() const noexcept;
  Index output_size() const noexcept;
  Index state_size() const noexcept;
  Precision precision() const noexcept;
  std::string_view isa() const noexcept;
  std::optional<double> sample_rate() const noexcept;
  Index delay() const noexcept;  ///< By how many samples the output lags the input.
  const Metadata& metadata() const noexcept;

 private:
  friend class Stream;
  friend struct detail::LoadedProgram;

  explicit Program(std::shared_ptr<const detail::LoadedProgram> loaded);

  std::shared_ptr<const detail::LoadedProgram> loaded_;
};

/// Reads an .rrnn file, and plans it for this CPU. It fails as `load` does.
RAGGEDRNN_API Program load_program(const std::filesystem::path& path,
                                   const LoadOptions& options = {});
RAGGEDRNN_API Program load_program(std::span<const std::byte> bytes,
                                   const LoadOptions& options = {});

}  // namespace raggedrnn
