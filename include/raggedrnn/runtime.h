// Where the work runs: instruction sets and threads.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "raggedrnn/export.h"

namespace raggedrnn {

inline constexpr int kMaxThreads = 1024;

/// The instruction sets that this CPU runs, best first. Wherever an `isa` is taken, an empty name
/// means the environment's RAGGEDRNN_ISA, or else the first of these.
RAGGEDRNN_API std::vector<std::string_view> isas();

/// RAGGEDRNN_THREADS, which is read once in each process, or else the CPUs that the main thread's
/// affinity mask and the cgroup quota allow.
RAGGEDRNN_API int default_threads();

/// Lets a host run our tasks on its own threads.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Calls task(0) ... task(count - 1), in any order and on any threads, and returns when all have
  /// returned. Tasks do not throw and never wait for each other, so a plain loop is correct.
  /// If this throws, no task may still be running, and the call's outputs are partly written.
  virtual void run(int count, const std::function<void(int)>& task) = 0;
};

struct Threads {
  /// The most threads that a call may use, the caller's included; 0 means default_threads().
  /// A call too small to gain uses fewer. Results do not depend on it.
  int count = 0;
  /// Null means the library's own pool.
  Executor* executor = nullptr;
};

}  // namespace raggedrnn
