// Our tasks on the session's own threads.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <utility>

#include "onnxruntime/api.h"
#include "onnxruntime/thread_census.h"
#include "raggedrnn/runtime.h"

namespace raggedrnn::onnxruntime {

/// It serves one run of a node.
class HostThreads final : public Executor {
 public:
  HostThreads(const OrtKernelContext* context, ThreadCensus& census)
      : context_(context), census_(census) {}

  Threads threads(int cpus) { return {std::min(census_.next_offer(), cpus), this}; }

  void run(int count, const std::function<void(int)>& task) override {
    static constinit std::atomic<std::uint64_t> jobs{0};
    if (failure_ != nullptr) return;
    Job job{&task, ++jobs};
    failure_ = api().KernelContext_ParallelFor(context_, run_task, count, 0, &job);
    most_tasks_ = std::max(most_tasks_, count);
    most_threads_ = std::max(most_threads_, job.threads.load());
  }

  /// Call after the engine returns. Throws if the runtime's pool failed, and so skipped tasks.
  void finish() {
    census_.record(most_tasks_, most_threads_);
    check(std::exchange(failure_, nullptr));
  }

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
  ThreadCensus& census_;
  int most_tasks_ = 1;
  int most_threads_ = 1;
  OrtStatus* failure_ = nullptr;
};

}  // namespace raggedrnn::onnxruntime
