// A model that takes one frame at a time, for audio and other live data.
#pragma once

#include <memory>

#include "raggedrnn/gru.h"  // IWYU pragma: export
#include "raggedrnn/view.h"

namespace raggedrnn {

inline constexpr Index kMaxSlots = Index{1} << 20;

/// Owns the states of a batch of independent slots. Its steps give the same bits as Rnn::run over
/// the whole sequences. A stream serves one thread at a time; any number may share an Rnn.
///
/// After construction no member allocates, locks or makes a system call, except to throw
/// std::invalid_argument for a bad argument, in which case nothing has changed.
///
/// With more than one thread, `step` shares large products among them, and gives up that promise:
/// it may start or wake a worker, and waits for one that has lost its core. An executor must
/// outlive the stream, and if it throws, the states are undefined until they are set or reset.
class Stream {
 public:
  /// All slots start from zeros. Refuses a model with a backward cell.
  explicit Stream(const Rnn& rnn, Index batch = 1, const Threads& threads = {.count = 1});
  ~Stream();
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;

  /// Advances every slot: x [batch, C] to y [batch, H], both f32 or both bf16.
  void step(const ConstView& x, const View& y);

  /// All slots' states, f32 [batch, state_size].
  void get_state(const View& state) const;
  void set_state(const ConstView& state);
  void reset() noexcept;

  /// One slot's state, f32 [state_size].
  void get_state(const View& state, Index slot) const;
  void set_state(const ConstView& state, Index slot);
  void reset(Index slot);

  Index batch() const noexcept;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace raggedrnn
