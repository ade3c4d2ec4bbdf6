// Shares the CPUs among calls that run at the same time.
#pragma once

namespace raggedrnn::detail {

/// What a long call holds from the moment that it plans its work. Work that was cut for threads
/// which then never come is slower than work that was not cut at all.
class Reservation {
 public:
  /// Gets the pool only if no other call has it, and then leaves a CPU to each other long call.
  explicit Reservation(int most_threads);
  ~Reservation();
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;

  /// The caller's included.
  int threads() const noexcept { return threads_; }

 private:
  int threads_;
};

}  // namespace raggedrnn::detail
