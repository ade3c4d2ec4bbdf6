#include "platform/affinity.h"

#include <bit>
#include <thread>

#include "platform/windows_api.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <future>
#include <string>
#include <vector>
#endif

namespace raggedrnn::detail {

#ifdef __linux__

namespace {

bool openmp_may_bind() noexcept {
  static const bool asked_to = std::ranges::any_of(
      std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
      [](const char* variable) { return std::getenv(variable) != nullptr; });
  return asked_to;
}

/// The loaded libraries that may be OpenMP runtimes: libgomp, libomp, libiomp5 and renamed copies.
std::vector<std::string> openmp_libraries() {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
        const std::string_view path = library->dlpi_name;
        if (path.find("omp", path.rfind('/') + 1) != std::string_view::npos) {
          static_cast<decltype(paths)*>(found)->emplace_back(path);
        }
        return 0;
      },
      &paths);
  return paths;
}

/// An OpenMP runtime divides the CPUs that it found at start-up into "places".
cpu_set_t with_openmp_places(cpu_set_t cpus) {
  for (const std::string& path : openmp_libraries()) {
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    const auto places = reinterpret_cast<int (*)()>(dlsym(library, "omp_get_num_places"));
    const auto size = reinterpret_cast<int (*)(int)>(dlsym(library, "omp_get_place_num_procs"));
    const auto list =
        reinterpret_cast<void (*)(int, int*)>(dlsym(library, "omp_get_place_proc_ids"));
    const bool has_places = places != nullptr && size != nullptr && list != nullptr;
    for (int place = 0; has_places && place < places(); ++place) {
      std::vector<int> ids(size(place));
      list(place, ids.data());
      for (const int id : ids) CPU_SET(id, &cpus);
    }
    dlclose(library);
  }
  return cpus;
}

}  // namespace

CpuSet CpuSet::of_process() noexcept {
  CpuSet main;
  if (sched_getaffinity(getpid(), sizeof main.cpus_, &main.cpus_) != 0) return {};
  if (!openmp_may_bind()) return main;

  constinit thread_local CpuSet known_main;
  constinit thread_local CpuSet known_process;
  if (main == known_main) return known_process;
  try {
    // On a thread of its own, because LLVM's runtime binds whichever thread asks it.
    known_process.cpus_ = std::async(std::launch::async, with_openmp_places, main.cpus_).get();
  } catch (const std::exception&) {
    return main;  // Out of threads or memory.
  }
  known_main = main;
  return known_process;
}

int CpuSet::count() const noexcept {
  const int known = CPU_COUNT(&cpus_);
  return known > 0 ? known : static_cast<int>(std::thread::hardware_concurrency());
}

void CpuSet::move_this_thread() const noexcept {
  sched_setaffinity(0, sizeof cpus_, &cpus_);  // A refusal leaves the thread where it was.
}

bool CpuSet::operator==(const CpuSet& other) const noexcept {
  return CPU_EQUAL(&cpus_, &other.cpus_);
}

#else

CpuSet CpuSet::of_process() noexcept { return {}; }

int CpuSet::count() const noexcept {
#ifdef _WIN32
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &process, &system) != 0 && process != system &&
      process != 0) {
    return std::popcount(process);
  }
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

void CpuSet::move_this_thread() const noexcept {}
bool CpuSet::operator==(const CpuSet& /*other*/) const noexcept { return true; }

#endif

}  // namespace raggedrnn::detail
