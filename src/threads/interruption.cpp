#include "threads/interruption.h"

#include "platform/float_mode.h"

namespace raggedrnn::detail {
namespace {

/// Python's check takes the GIL, for which it may wait 5 ms.
constexpr std::chrono::milliseconds kTimeBetweenChecks{200};

constinit std::atomic<bool (*)() noexcept> hosts_check{nullptr};

}  // namespace

void set_interruption_check(bool (*should_stop)() noexcept) noexcept { hosts_check = should_stop; }

bool Interruption::poll() noexcept {
  const auto should_stop = hosts_check.load();
  if (should_stop == nullptr || requested() || std::this_thread::get_id() != caller_) {
    return requested();
  }
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check_) return false;
  if (next_check_ != decltype(now){}) {
    const PlainArithmetic mode;  // The host's code must not run with subnormals flushed.
    requested_ = should_stop();
  }
  next_check_ = now + kTimeBetweenChecks;
  return requested();
}

}  // namespace raggedrnn::detail
