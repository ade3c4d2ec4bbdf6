#include "platform/cpu_limits.h"

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <string>

#include "platform/affinity.h"
#include "platform/memory.h"
#include "platform/process.h"
#include "raggedrnn/runtime.h"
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

int read_threads_variable() {
  const char* variable = std::getenv("RAGGEDRNN_THREADS");
  const std::string_view setting = variable != nullptr ? variable : "";
  if (setting.empty()) return 0;
  int count = 0;
  const char* end = variable + setting.size();
  if (std::from_chars(variable, end, count).ptr != end || count < 1 || count > kMaxThreads) {
    fail("RAGGEDRNN_THREADS: expected 1 to ", kMaxThreads, ", got '", setting, "'");
  }
  return count;
}

// Each is read once, and again in a forked worker, which often gets limits of its own.
constexpr int kUnread = -1;
constinit std::atomic<int> known_variable{kUnread};
constinit std::atomic<int> known_quota{kUnread};
[[maybe_unused]] const bool fork_handler =
    after_fork([] { known_variable = known_quota = kUnread; });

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

int threads_by_environment() {
  if (known_variable == kUnread) known_variable = read_threads_variable();
  return known_variable;
}

int usable_cpus() {
  int most = kMaxThreads;
#ifdef __linux__
  if (known_quota == kUnread) known_quota = cgroup_cpu_quota().value_or(kMaxThreads);
  most = known_quota;
#endif
  return std::clamp(CpuSet::of_process().count(), 1, most);
}

}  // namespace detail

int default_threads() {
  const int count = detail::threads_by_environment();
  return count != 0 ? count : detail::usable_cpus();
}

}  // namespace raggedrnn
