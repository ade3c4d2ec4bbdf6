#include "runtime/cpu_limits.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string>
#include <thread>

#include "raggedrnn/runtime.h"
#include "runtime/memory.h"
#include "views/errors.h"

namespace raggedrnn {
namespace detail {
namespace {

namespace fs = std::filesystem;

/// Version 2 writes "QUOTA PERIOD" or "max PERIOD"; version 1 has a file each, and -1 for no quota.
std::optional<int> quota_of(const fs::path& group) {
  Index quota = 0;
  Index period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<Index>(ceil_div(quota, period), kMaxThreads));
}

int cpus_by_affinity() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

int find_default_threads() {
  const char* variable = std::getenv("RAGGEDRNN_THREADS");
  const std::string_view setting = variable != nullptr ? variable : "";
  if (setting.empty()) {
    return std::clamp(cpus_by_affinity(), 1, cgroup_cpu_quota().value_or(kMaxThreads));
  }
  int count = 0;
  const char* end = variable + setting.size();
  if (std::from_chars(variable, end, count).ptr != end || count < 1 || count > kMaxThreads) {
    fail("RAGGEDRNN_THREADS: expected 1 to ", kMaxThreads, ", got '", setting, "'");
  }
  return count;
}

// A forked worker often gets an affinity of its own, so it looks again.
constinit std::atomic<int> known_default{0};
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { known_default = 0; });

}  // namespace

std::optional<int> cgroup_cpu_quota(const fs::path& root) {
  std::optional<int> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // A line is ID:CONTROLLERS:PATH. Version 2 lists no controllers.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const fs::path mount = root / "sys/fs/cgroup" / (controllers.empty() ? "" : "cpu");
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_of(mount / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace detail

int default_threads() {
  if (detail::known_default == 0) detail::known_default = detail::find_default_threads();
  return detail::known_default;
}

}  // namespace raggedrnn
