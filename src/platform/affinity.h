// Which CPUs belong to this process, whichever of its threads asks.
#pragma once

#ifdef __linux__
#include <sched.h>
#endif

namespace raggedrnn::detail {

class CpuSet {
 public:
  /// The CPUs of the main thread now, which is what `taskset` sets and shows. OpenMP may bind that
  /// thread to one of the CPUs that the process was given, and then the others count too.
  static CpuSet of_process() noexcept;

  /// The same with OpenMP's CPUs as that call last found them. It never waits for the dynamic
  /// loader, so a worker may call it while its library is being loaded or unloaded.
  static CpuSet as_last_known() noexcept;

  int count() const noexcept;

  /// Lets the calling thread run on exactly these.
  void move_this_thread() const noexcept;

  bool operator==(const CpuSet& other) const noexcept;

 private:
#ifdef __linux__
  cpu_set_t cpus_{};  ///< Empty if the system does not say.
#endif
};

}  // namespace raggedrnn::detail
