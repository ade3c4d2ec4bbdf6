// The library at the edges of its life: unloaded, and called while the process exits.
#include <dlfcn.h>
#include <malloc.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <thread>

#include "support.h"

extern "C" float run_on_two_threads();

namespace raggedrnn::test {
namespace {

auto thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST(Lifetime, UnloadingLeavesNoThreadAndNoCode) {
  const auto before = thread_count();
  for (int i = 0; i < 50; ++i) {
    void* library = dlopen(GUEST_LIBRARY, RTLD_NOW);
    ASSERT_NE(library, nullptr) << dlerror();
    EXPECT_GT(reinterpret_cast<float (*)()>(dlsym(library, "run_on_two_threads"))(), 0);
    dlclose(library);
    ASSERT_EQ(dlopen(GUEST_LIBRARY, RTLD_NOW | RTLD_NOLOAD), nullptr);
  }
  // The system may list a thread for a moment after it has been joined.
  for (int wait = 0; wait < 1000 && thread_count() != before; ++wait) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_EQ(thread_count(), before);
}

void load_beside_openmp(const char* calls) {
  alarm(30);
  setenv("OMP_PROC_BIND", "true", 1);
  setenv("GUEST_CALLS", calls, 1);
  if (dlopen("libgomp.so.1", RTLD_NOW) == nullptr) std::_Exit(2);
  void* library = dlopen(GUEST_LIBRARY, RTLD_NOW);
  std::_Exit(library != nullptr && dlclose(library) == 0 ? 0 : 1);
}

TEST(Lifetime, ALibraryMayCallWhileItIsLoadedOrUnloadedBesideABoundOpenMp) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  for (const char* calls : {"loading", "loading, on a thread", "unloading"}) {
    EXPECT_EXIT(load_beside_openmp(calls), testing::ExitedWithCode(0), "") << calls;
  }
}

/// It is made before the library's own static objects, and so destroyed after them.
struct LastCaller {
  ~LastCaller() {
    if (expected && run_on_two_threads() != *expected) std::_Exit(1);
  }
  std::optional<float> expected;
};
[[gnu::init_priority(101)]] LastCaller last_caller;

void call_now_and_at_exit() {
  mallopt(M_MMAP_THRESHOLD, 4096);  // Freed memory is unmapped, so that using it faults.
  last_caller.expected = run_on_two_threads();
  std::exit(0);
}

TEST(Lifetime, AStaticDestructorMayCall) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(call_now_and_at_exit(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace raggedrnn::test
