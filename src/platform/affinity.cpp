#include "platform/affinity.h"

#include <bit>
#include <thread>
#include <utility>

#include "platform/process.h"
#include "platform/windows_api.h"

#ifdef __linux__
#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <mutex>
#include <new>
#include <string>
#include <vector>
#endif

namespace raggedrnn::detail {

#ifdef __linux__

namespace {

bool openmp_may_bind() noexcept {
  return std::ranges::any_of(
      std::array{"OMP_PROC_BIND", "OMP_PLACES", "GOMP_CPU_AFFINITY", "KMP_AFFINITY"},
      [](const char* variable) { return std::getenv(variable) != nullptr; });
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

/// An OpenMP runtime divides the CPUs that it found at start-up into "places". This takes the
/// dynamic loader's lock, which the calling thread may hold already: no other may do it for us.
cpu_set_t openmp_places() {
  cpu_set_t cpus{};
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

struct Places {
  cpu_set_t of_main;  ///< The main thread's CPUs when the runtimes were last asked.
  cpu_set_t cpus;
};

std::mutex places_mutex;
constinit Places known_places{};

Places last_places() {
  const std::scoped_lock lock(places_mutex);
  return known_places;
}

void find_places(const cpu_set_t& of_main) {
  // LLVM's runtime binds whichever thread asks it, so the thread's own CPUs are put back.
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own) != 0) return;
  const Places found{of_main, openmp_places()};
  sched_setaffinity(0, sizeof own, &own);
  const std::scoped_lock lock(places_mutex);
  known_places = found;
}

/// Asking now spares the threads that other static initialisers start, and then wait for.
[[gnu::constructor(101)]] void find_places_while_loading() {
  after_fork([] { new (&places_mutex) std::mutex; });
  CpuSet::of_process();
}

}  // namespace

CpuSet CpuSet::of_process() noexcept {
  cpu_set_t main;
  if (openmp_may_bind() && sched_getaffinity(getpid(), sizeof main, &main) == 0 &&
      std::cmp_less(CPU_COUNT(&main), std::thread::hardware_concurrency())) {
    try {
      if (const Places known = last_places(); !CPU_EQUAL(&main, &known.of_main)) find_places(main);
    } catch (const std::exception&) {
      return as_last_known();  // Out of memory.
    }
  }
  return as_last_known();
}

CpuSet CpuSet::as_last_known() noexcept {
  CpuSet process;
  if (sched_getaffinity(getpid(), sizeof process.cpus_, &process.cpus_) != 0) return {};
  const Places known = last_places();
  CPU_OR(&process.cpus_, &process.cpus_, &known.cpus);
  return process;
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
CpuSet CpuSet::as_last_known() noexcept { return {}; }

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
