// Shares one step among cores: pieces of work that take microseconds, forked and joined.
#pragma once

#include <functional>

#include "raggedrnn/runtime.h"
#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// A join waits for its slowest piece, so a helper that loses its core to another program stalls
/// the step for milliseconds. A crew therefore keeps account of the time that sharing has saved the
/// calling thread, and when that runs out, works alone for a while.
class Crew {
 public:
  /// The calling thread alone, which never allocates, locks or makes a system call.
  Crew() = default;

  /// At most that many threads, and of the library's own pool no more than there are CPUs.
  Crew(int threads, Executor* executor);

  int size() const noexcept { return size_; }

  /// Into how many pieces to cut work that is worth up to `most`, as things stand.
  int pieces_for(Index most) const noexcept { return size_ > 1 && most > 1 ? available(most) : 1; }

  /// Calls work(piece) for each, with subnormals flushed. Only a host's executor can throw.
  void share(int pieces, const std::function<void(int)>& work) const;

 private:
  int available(Index most) const noexcept;

  int size_ = 1;
  Executor* executor_ = nullptr;
};

}  // namespace raggedrnn::detail
