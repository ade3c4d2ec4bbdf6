#include "threads/crew.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "platform/cpu_limits.h"
#include "platform/float_mode.h"
#include "platform/memory.h"
#include "threads/thread_pool.h"

namespace raggedrnn::detail {
namespace {

using namespace std::chrono_literals;

class Account {
 public:
  using Clock = std::chrono::steady_clock;

  bool allows_sharing() const noexcept { return Clock::now() >= alone_until_; }

  void add(Clock::duration saved, Clock::time_point now) noexcept {
    balance_ = std::min<Clock::duration>(balance_ + saved, kMostBalance);
    if (balance_ >= 0s) return;
    alone_until_ = now + std::clamp<Clock::duration>(-balance_ * kRestPerLoss, 10ms, 200ms);
    balance_ = kFirstBalance;
  }

 private:
  static constexpr auto kFirstBalance = 300us;  ///< Enough to wake the workers.
  static constexpr auto kMostBalance = 1ms;     ///< Less than a scheduler's time slice.
  static constexpr int kRestPerLoss = 10;       ///< So stalls take a tenth of the time at most.

  Clock::duration balance_ = kFirstBalance;
  Clock::time_point alone_until_{};
};

constinit thread_local Account account;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

Crew::Crew(int threads, Executor* executor)
    : size_(executor != nullptr || threads == 1 ? threads : std::min(threads, usable_cpus())),
      executor_(executor) {}

int Crew::available(Index most) const noexcept {
  return account.allows_sharing() ? static_cast<int>(std::min<Index>(most, size_)) : 1;
}

void Crew::share(int pieces, const std::function<void(int)>& work) const {
  using Clock = Account::Clock;
  struct alignas(kCacheLine) {
    int pieces = 0;
    Clock::duration time{};
  } own;
  const auto run_piece = [&own, &work, caller = std::this_thread::get_id()](int piece) {
    const FlushSubnormals flush;
    if (std::this_thread::get_id() != caller) return work(piece);
    const Clock::time_point begin = Clock::now();
    work(piece);
    own.time += Clock::now() - begin;
    ++own.pieces;
  };

  const Clock::time_point start = Clock::now();
  if (executor_ != nullptr) {
    executor_->run(pieces, std::cref(run_piece));
  } else {
    Interruption unwatched;
    run_on_pool(pieces, std::cref(run_piece), unwatched);
  }
  const Clock::time_point end = Clock::now();
  if (own.pieces == 0) return;
  // Pieces that all fell to the caller count as a loss, since whole sweeps reuse its cache better.
  const Clock::duration alone =
      own.pieces == pieces ? own.time / 2 : own.time * pieces / own.pieces;
  account.add(alone - (end - start), end);
}

}  // namespace raggedrnn::detail
