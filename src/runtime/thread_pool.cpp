#include "runtime/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

#include "runtime/affinity.h"
#include "runtime/cpu.h"

namespace raggedrnn::detail {
namespace {

/// Lets threads wait for a condition on atomics: first spinning, then asleep.
class Signal {
 public:
  /// Spins for about the cost of being woken, which bridges the gap between two layers or two calls
  /// in a loop. Returns whether the condition came true.
  template <class Condition>
  static bool spin_until(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (std::chrono::steady_clock::now() < deadline) {
      if (holds()) return true;
      cpu_relax();
    }
    return false;
  }

  /// Returns whether the condition came true in time.
  template <class Condition>
  bool sleep_until(Condition holds, std::chrono::milliseconds most) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    const bool in_time = wake_.wait_for(lock, most, holds);
    --sleepers_;
    return in_time;
  }

  /// Call after making the condition true. All accesses are sequentially consistent, so either this
  /// sees the sleeper or the sleeper sees the condition.
  void notify(int count) {
    if (sleepers_ == 0) return;
    {
      // A sleeper holds the mutex from its last look at the condition until it sleeps.
      const std::scoped_lock lock(mutex_);
    }
    for (int i = 0; i < count; ++i) wake_.notify_one();
  }

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_ = 0;
};

class ThreadPool {
 public:
  void run(int count, const std::function<void(int)>& task, Interruption& interruption) {
    if (busy_.test_and_set()) {
      for (int i = 0; i < count; ++i) task(i);
      return;
    }
    grow_to(count - 1);
    task_ = &task;
    count_ = count;
    unfinished_ = count;
    unclaimed_ = count - 1;
    posted_.notify(count - 1);
    run_task(0);  // Always the caller's, so that repeated calls find their weights in its cache.
    run_unclaimed_tasks();
    const auto finished = [this] { return unfinished_ == 0; };
    if (!Signal::spin_until(finished)) {
      while (!finished_.sleep_until(finished, std::chrono::milliseconds(50))) interruption.poll();
    }
    busy_.clear();
  }

  /// Ends the workers, and leaves the pool busy for good. A pool that is busy already belongs to a
  /// process that exits during another thread's call, and the exit does not wait for that.
  void close() {
    if (busy_.test_and_set()) return;
    closed_ = true;
    posted_.notify(static_cast<int>(workers_.size()));
    for (std::thread& worker : workers_) worker.join();
    workers_ = std::vector<std::thread>();
  }

 private:
  void grow_to(int workers) noexcept {
    try {
      while (std::ssize(workers_) < workers) workers_.emplace_back([this] { serve(); });
    } catch (const std::exception&) {
      return;  // Out of threads or memory: those that there are do the work.
    }
  }

  /// A new thread has the CPUs of the one that started it, which may be pinned. So a worker moves
  /// to the process's CPUs, and looks at them again whenever it has slept.
  void serve() {
    const auto has_news = [this] { return unclaimed_ > 0 || closed_; };
    CpuSet own;
    while (!closed_) {
      if (const CpuSet cpus = CpuSet::of_process(); cpus != own) (own = cpus).move_this_thread();
      while (!closed_ && Signal::spin_until(has_news)) run_unclaimed_tasks();
      posted_.sleep_until(has_news, std::chrono::hours(24));
    }
  }

  /// A job cannot end while a claimed task is unfinished, so task_ and count_ are read only after a
  /// claim, and then belong to the job that was claimed from.
  void run_unclaimed_tasks() {
    for (int left = unclaimed_; left > 0;) {
      if (unclaimed_.compare_exchange_weak(left, left - 1)) {
        run_task(count_ - left);
        left = unclaimed_;
      }
    }
  }

  void run_task(int index) {
    (*task_)(index);
    if (--unfinished_ == 0) finished_.notify(1);
  }

  std::atomic_flag busy_;
  std::atomic<bool> closed_ = false;
  std::vector<std::thread> workers_;
  const std::function<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  Signal posted_;
  Signal finished_;
};

/// It is never destroyed, since calls may come until the process is gone.
ThreadPool& thread_pool() {
  alignas(ThreadPool) static std::byte storage[sizeof(ThreadPool)];
  static auto* const pool = new (storage) ThreadPool;
  return *pool;
}

/// Ties the workers' lives to the library's.
const struct PoolKeeper {
  PoolKeeper() noexcept {
    thread_pool();
    // A forked child has none of the workers, and abandons the pool with whatever locks they held.
    pthread_atfork(nullptr, nullptr, [] { new (&thread_pool()) ThreadPool; });
  }
  ~PoolKeeper() { thread_pool().close(); }
} pool_keeper;

}  // namespace

void run_on_pool(int count, const std::function<void(int)>& task, Interruption& interruption) {
  thread_pool().run(count, task, interruption);
}

}  // namespace raggedrnn::detail
