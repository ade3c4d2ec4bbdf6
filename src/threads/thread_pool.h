// The library's own threads.
#pragma once

#include <functional>

#include "threads/interruption.h"

namespace raggedrnn::detail {

/// Executor::run on the process's pool, which grows to one worker less than the largest count.
///
/// The caller claims tasks too, and waits for tasks, never for workers: a worker that is slow to
/// wake, or that could not be started, costs nothing but its help. It polls `interruption` while it
/// waits. While the pool is busy, another caller runs its tasks itself.
///
/// A forked child starts a new pool. The workers end when the library is unloaded or the process
/// exits, and calls that come later still, from static destructors, run on their own thread. On
/// Windows the library instead stays loaded once it has a worker.
void run_on_pool(int count, const std::function<void(int)>& task, Interruption& interruption);

}  // namespace raggedrnn::detail
