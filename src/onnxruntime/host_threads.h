// Our tasks on the session's own threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "onnxruntime/api.h"
#include "raggedrnn/runtime.h"

namespace raggedrnn::onnxruntime {

/// The runtime does not say how many threads it has, and a batch that is cut finer than that only
/// loses speed. So a call offers twice as many tasks as threads have ever taken part in one, which
/// reaches the pool's size within a few calls and stops there.
class HostThreads final : public Executor {
 public:
  HostThreads(const OrtKernelContext* context, std::atomic<int>& most_seen)
      : context_(context), most_seen_(most_seen) {}

  Threads threads(int cpus) { return {std::min(2 * most_seen_, cpus), this}; }

  void run(int count, const std::function<void(int)>& task) override {
    static constinit std::atomic<std::uint64_t> jobs{0};
    if (failure_ != nullptr) return;
    Job job{&task, ++jobs};
    failure_ = api().KernelContext_ParallelFor(context_, run_task, count, 0, &job);
    if (job.threads > most_seen_) most_seen_ = job.threads.load();
  }

  /// Call after the engine returns. Throws if the runtime's pool failed, and so skipped tasks.
  void finish() { check(std::exchange(failure_, nullptr)); }

 private:
  struct Job {
    const std::function<void(int)>* task;
    std::uint64_t number;
    std::atomic<int> threads = 0;
  };

  static void run_task(void* data, std::size_t index) {
    thread_local std::uint64_t last_job = 0;
    Job& job = *static_cast<Job*>(data);
    if (last_job != job.number) ++job.threads;
    last_job = job.number;
    (*job.task)(static_cast<int>(index));
  }

  const OrtKernelContext* context_;
  std::atomic<int>& most_seen_;
  OrtStatus* failure_ = nullptr;
};

}  // namespace raggedrnn::onnxruntime
