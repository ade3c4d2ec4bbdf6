// How many CPUs this process may keep busy.
#pragma once

#include <filesystem>
#include <optional>

namespace raggedrnn::detail {

/// The tightest CPU quota of this process's cgroup (v1 or v2) and its ancestors, in whole CPUs
/// rounded up. `root` is where proc/ and sys/ are found.
std::optional<int> cgroup_cpu_quota(const std::filesystem::path& root = "/");

/// The CPUs that the main thread's affinity mask and that quota allow.
int usable_cpus();

/// RAGGEDRNN_THREADS, or 0 if it is not set. Throws for a bad value.
int threads_by_environment();

}  // namespace raggedrnn::detail
