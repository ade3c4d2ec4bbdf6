#include "threads/reservation.h"

#include <algorithm>
#include <atomic>

#include "platform/cpu_limits.h"
#include "platform/process.h"

namespace raggedrnn::detail {
namespace {

constinit std::atomic<int> long_calls = 0;
constinit std::atomic_flag pool_is_reserved;

/// The calls of a parent's other threads do not go on in its child.
[[maybe_unused]] const bool kForgetsCallsAfterFork = after_fork([] {
  long_calls = 0;
  pool_is_reserved.clear();
});

}  // namespace

Reservation::Reservation(int most_threads) : threads_(most_threads) {
  const int others = long_calls++;
  if (others > 0 && threads_ > 1) threads_ = std::clamp(usable_cpus() - others, 1, threads_);
  if (threads_ > 1 && pool_is_reserved.test_and_set()) threads_ = 1;
}

Reservation::~Reservation() {
  if (threads_ > 1) pool_is_reserved.clear();
  --long_calls;
}

}  // namespace raggedrnn::detail
