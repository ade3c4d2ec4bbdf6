// The library's own threads.
#pragma once

#include "raggedrnn/runtime.h"

namespace raggedrnn::detail {

/// The process's pool. It grows to one worker less than the largest count that it is asked to run.
///
/// The caller claims tasks too, and waits for tasks, never for workers: a worker that is slow to
/// wake, or that could not be started, costs nothing but its help. While the pool is busy, another
/// caller runs its tasks itself. A forked child starts a new pool.
Executor& thread_pool();

}  // namespace raggedrnn::detail
