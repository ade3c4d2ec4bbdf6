#include "threads/thread_pool.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <new>
#include <thread>
#include <utility>
#include <vector>

#include "platform/affinity.h"
#include "platform/cpu.h"
#include "platform/memory.h"
#include "platform/process.h"

namespace raggedrnn::detail {
namespace {

/// Lets one thread wait for a condition on atomics: first spinning, then asleep.
class Signal {
 public:
  /// Spins for about the cost of being woken, which bridges the gap between two layers or two calls
  /// in a loop. Returns whether the condition came true.
  template <class Condition>
  static bool spin_until(Condition holds) {
    if (holds()) return true;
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
    asleep_ = true;
    const bool in_time = wake_.wait_for(lock, most, holds);
    asleep_ = false;
    return in_time;
  }

  /// Call after making the condition true. All accesses are sequentially consistent, so either this
  /// sees the sleeper or the sleeper sees the condition.
  void notify() {
    if (!asleep_) return;
    {
      // A sleeper holds the mutex from its last look at the condition until it sleeps.
      const std::scoped_lock lock(mutex_);
    }
    wake_.notify_one();
  }

 private:
  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
};

using Task = std::function<void(int)>;

/// Worker n is offered task n + 1 of every job, so that repeated jobs find their data in its cache.
struct alignas(kCacheLine) Worker {
  std::atomic<const Task*> offer = nullptr;  ///< Whoever takes it away runs the task.
  Signal offered;
  std::thread thread;
};

class ThreadPool {
 public:
  void run(int count, const Task& task, Interruption& interruption) {
    if (busy_.test_and_set()) {
      for (int i = 0; i < count; ++i) task(i);
      return;
    }
    const int helpers = grow_to(count - 1);
    unfinished_ = helpers;
    for (int n = 0; n < helpers; ++n) {
      workers_[n]->offer = &task;
      workers_[n]->offered.notify();
    }
    task(0);
    for (int i = helpers + 1; i < count; ++i) task(i);
    for (int n = 0; n < helpers && unfinished_ > 0; ++n) take_offer(*workers_[n], n);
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
    for (const auto& worker : workers_) worker->offered.notify();
    for (const auto& worker : workers_) worker->thread.join();
    workers_ = decltype(workers_)();
  }

 private:
  /// Returns how many of that many workers there are. The system may refuse threads or memory.
  int grow_to(int wanted) noexcept {
    try {
      workers_.reserve(wanted);
      for (auto n = static_cast<int>(workers_.size()); n < wanted; ++n) {
        if (!kJoinsAtExit) stay_loaded();
        CpuSet::of_process();  // The worker cannot ask OpenMP itself.
        auto worker = std::make_unique<Worker>();
        worker->thread = std::thread([this, own = worker.get(), n] { serve(*own, n); });
        workers_.push_back(std::move(worker));
      }
      return wanted;
    } catch (const std::exception&) {
      return static_cast<int>(workers_.size());
    }
  }

  /// A new thread has the CPUs of the one that started it, which may be pinned. So a worker moves
  /// to the process's CPUs, and looks at them again whenever it has slept.
  void serve(Worker& worker, int number) {
    const auto has_news = [&] { return worker.offer != nullptr || closed_; };
    CpuSet own;
    while (!closed_) {
      if (const CpuSet cpus = CpuSet::as_last_known(); cpus != own) (own = cpus).move_this_thread();
      while (!closed_ && Signal::spin_until(has_news)) take_offer(worker, number);
      worker.offered.sleep_until(has_news, std::chrono::hours(24));
    }
  }

  void take_offer(Worker& worker, int number) {
    const Task* task = worker.offer.exchange(nullptr);
    if (task == nullptr) return;
    (*task)(number + 1);
    if (--unfinished_ == 0) finished_.notify();
  }

  // Each group has a cache line of its own, so that a job moves as few as it can between cores.
  std::atomic_flag busy_;
  std::vector<std::unique_ptr<Worker>> workers_;
  alignas(kCacheLine) std::atomic<bool> closed_ = false;
  alignas(kCacheLine) std::atomic<int> unfinished_ = 0;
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
    after_fork([] { new (&thread_pool()) ThreadPool; });
  }
  ~PoolKeeper() {
    if (kJoinsAtExit) thread_pool().close();
  }
} pool_keeper;

}  // namespace

void run_on_pool(int count, const std::function<void(int)>& task, Interruption& interruption) {
  thread_pool().run(count, task, interruption);
}

}  // namespace raggedrnn::detail
