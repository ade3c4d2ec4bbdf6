#include "runtime/thread_pool.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "runtime/cpu.h"

namespace raggedrnn::detail {
namespace {

/// Lets threads wait for a condition on atomics. They spin for about the cost of being woken, which
/// bridges the gap between two layers or two calls in a loop, and then sleep.
class Signal {
 public:
  template <class Condition>
  void wait_until(Condition holds) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
    while (std::chrono::steady_clock::now() < deadline) {
      if (holds()) return;
      cpu_relax();
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, holds);
    --sleepers_;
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

class ThreadPool final : public Executor {
 public:
  void run(int count, const std::function<void(int)>& task) override {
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
    finished_.wait_until([this] { return unfinished_ == 0; });
    busy_.clear();
  }

 private:
  void grow_to(int workers) noexcept {
    try {
      for (; workers_ < workers; ++workers_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {
      return;  // Out of threads or memory: those that there are do the work.
    }
  }

  [[noreturn]] void serve() {
    while (true) {
      posted_.wait_until([this] { return unclaimed_ > 0; });
      run_unclaimed_tasks();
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
  int workers_ = 0;
  const std::function<void(int)>* task_ = nullptr;
  int count_ = 0;
  std::atomic<int> unclaimed_ = 0;
  std::atomic<int> unfinished_ = 0;
  Signal posted_;
  Signal finished_;
};

// A pool is never destroyed: its workers sleep through exit, and a forked child, which has none of
// them, abandons it with whatever locks they held.
constinit std::atomic<ThreadPool*> current_pool{nullptr};
[[maybe_unused]] const int pool_fork_handler =
    pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

}  // namespace

Executor& thread_pool() {
  ThreadPool* pool = current_pool;
  if (pool != nullptr) return *pool;
  auto fresh = std::make_unique<ThreadPool>();
  return current_pool.compare_exchange_strong(pool, fresh.get()) ? *fresh.release() : *pool;
}

}  // namespace raggedrnn::detail
