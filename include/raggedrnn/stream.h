// A model that takes one frame at a time, for audio and other live data.
#pragma once

#include <memory>
#include <span>

#include "raggedrnn/gru.h"      // IWYU pragma: export
#include "raggedrnn/program.h"  // IWYU pragma: export
#include "raggedrnn/view.h"

namespace raggedrnn {

inline constexpr Index kMaxSlots = Index{1} << 20;

/// Owns the states of a batch of independent slots. Its steps give the same bits as the model's
/// `run` over the whole sequences. A stream serves one thread at a time; any number may share a
/// model.
///
/// After construction no member allocates, locks or makes a system call, except to throw
/// std::invalid_argument for a bad argument, in which case nothing has changed.
///
/// With more than one thread, a step shares an Rnn's large products among them, or a Program's
/// slots, and gives up that promise: it may start or wake a worker, and waits for one that has lost
/// its core. An executor must outlive the stream, and if it throws, the states are undefined until
/// they are set or reset.
class Stream {
 public:
  /// All slots start from the model's initial state. Refuses a model with a backward cell.
  RAGGEDRNN_API explicit Stream(const Rnn& rnn, Index batch = 1,
                                const Threads& threads = {.count = 1});
  /// All slots start from zeros. A step is a frame.
  RAGGEDRNN_API explicit Stream(const Program& program, Index batch = 1,
                                const Threads& threads = {.count = 1});
  RAGGEDRNN_API ~Stream();
  RAGGEDRNN_API Stream(Stream&&) noexcept;
  RAGGEDRNN_API Stream& operator=(Stream&&) noexcept;

  /// Advances every slot: x [batch, C] to y [batch, H], both f32 or both bf16.
  RAGGEDRNN_API void step(const ConstView& x, const View& y);

  /// Many steps, with the bits of single ones: x [batch, S, C] to y [batch, S, H], or for one slot
  /// [S, C] to [S, H]. S may be 0, and y may be the very same view as x.
  RAGGEDRNN_API void process(const ConstView& x, const View& y);

  /// These advance only the listed slots, none twice. x and y have a row for each, in that order.
  RAGGEDRNN_API void step(const ConstView& x, const View& y, std::span<const Index> slots);
  RAGGEDRNN_API void process(const ConstView& x, const View& y, std::span<const Index> slots);

  /// All slots' states, f32 [batch, state_size].
  RAGGEDRNN_API void get_state(const View& state) const;
  RAGGEDRNN_API void set_state(const ConstView& state);
  RAGGEDRNN_API void reset() noexcept;

  /// One slot's state, f32 [state_size].
  RAGGEDRNN_API void get_state(const View& state, Index slot) const;
  RAGGEDRNN_API void set_state(const ConstView& state, Index slot);
  RAGGEDRNN_API void reset(Index slot);

  RAGGEDRNN_API Index batch() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace raggedrnn
