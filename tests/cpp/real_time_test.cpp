// Proves that a stream's members do not allocate, lock or make a system call, and need little
// stack. It replaces the global operator new, so it is a program of its own.
#include <dlfcn.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <mutex>
#include <new>

#include "raggedrnn/c_api.h"
#include "random_graphs.h"
#include "support.h"

namespace {

std::size_t allocations = 0;
std::size_t locks = 0;

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) != 0)
    throw std::bad_alloc();
  return memory;
}

}  // namespace

extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  ++locks;
  return reinterpret_cast<int (*)(pthread_mutex_t*)>(dlsym(RTLD_NEXT, "pthread_mutex_lock"))(mutex);
}

void* operator new(std::size_t size) { return allocate(size, alignof(std::max_align_t)); }
void* operator new(std::size_t size, std::align_val_t alignment) {
  return allocate(size, static_cast<std::size_t>(alignment));
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t) noexcept { operator delete(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { operator delete(memory); }

namespace raggedrnn::test {
namespace {

class RealTime : public OnEveryIsa {
 protected:
  void SetUp() override {
    const RandomLstm first(random_, 20, 47, 5);
    const RandomCell second(random_, 5, 6, Reset::before, Activation::relu);
    const RandomElman third(random_, 6, 3);
    const RandomCell last(random_, 3, 6, Reset::after);
    const std::vector<RnnLayer> layers{
        {first.view()}, {second.view()}, {third.view()}, {last.view()}};
    for (const Precision precision : kPrecisions) {
      streams_.emplace_back(Rnn(layers, {precision, GetParam()}), 2);
    }
    const RandomCell amp(random_, 1, 12, Reset::after);
    const RnnOptions options{.isa = GetParam(),
                             .skip = ConstView(x_.data(), {1, 1}),
                             .initial_state = ConstView(x_.data(), {12})};
    amp_.emplace(Rnn({{amp.view()}, {Dense{{x_.data(), {12, 1}}}}}, options));
    x_[0] = 500;  // In int8, an uneven row.
    const std::string isa(GetParam());
    for (int number = 0; number < 33; ++number) {
      const auto file =
          file_of(number < 4 ? heavy_graph(random_) : random_graph(random_, number < 12));
      const raggedrnn_load_options wanted{std::array{"f32", "bf16", "int8", "int16"}[number % 4],
                                          isa.c_str()};
      raggedrnn_model* model = nullptr;
      ASSERT_EQ(raggedrnn_model_load_with_options(file.data(), file.size(), &wanted, &model), 0);
      for (const std::size_t batch : {1, 14}) {
        ASSERT_EQ(raggedrnn_stream_create(model, batch, &programs_.emplace_back()), 0);
      }
      raggedrnn_model_free(model);
    }
  }

  void TearDown() override { std::ranges::for_each(programs_, raggedrnn_stream_free); }

  void take_steps() {
    for (const Index block : {100'000, 1, 0, 2, 33, 64, 4097}) {
      amp_->process({audio_.data(), {block, 1}}, {audio_.data(), {block, 1}});
    }
    amp_->reset();
    for (raggedrnn_stream* stream : programs_) {
      const std::size_t slot = 0;
      failures_ +=
          raggedrnn_stream_process(stream, audio_.data(), results_.data(), 2) +
          raggedrnn_stream_process_slots(stream, &slot, 1, audio_.data(), results_.data(), 3) +
          raggedrnn_stream_get_state(stream, slot, results_.data()) +
          raggedrnn_stream_set_state(stream, slot, results_.data()) +
          raggedrnn_stream_reset_slot(stream, slot) + raggedrnn_stream_reset(stream);
    }
    for (Stream& stream : streams_) {
      stream.process({x_.data(), {2, 999, 20}, {20, 0, 1}}, {audio_.data(), {2, 999, 6}});
      for (int step = 0; step < 5000; ++step) {
        stream.step({x_.data(), {2, 20}}, {y_.data(), {2, 6}});
        stream.step({narrow_.data(), {2, 20}, {1, 2}}, {&narrow_[40], {2, 6}, {1, 2}});
      }
      stream.process({x_.data(), {1, 2, 20}}, {y_.data(), {1, 2, 6}}, std::array<Index, 1>{1});
      stream.get_state({state_.data(), {2, 67}});
      stream.reset();
      stream.set_state({state_.data(), {67}}, 1);
    }
  }

  std::vector<Stream> streams_;
  std::vector<raggedrnn_stream*> programs_;
  int failures_ = 0;
  Floats results_ = Floats(1'000'000);
  Floats x_ = uniform(random_, 40);
  std::optional<Stream> amp_;
  Floats audio_ = uniform(random_, 100'000);
  Floats y_ = Floats(12);
  Floats state_ = Floats(134);
  std::vector<BFloat16> narrow_ = std::vector<BFloat16>(52);
};
RUN_ON_EVERY_ISA(RealTime);

TEST_P(RealTime, StepsAndBlocksNeitherAllocateNorLock) {
  const std::size_t before = allocations, locks_before = locks;
  take_steps();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0U);
  EXPECT_EQ(failures_, 0);
  std::mutex mutex;
  const std::scoped_lock the_only_one(mutex);
  EXPECT_EQ(locks, locks_before + 1);
}

TEST_P(RealTime, StepsAndBlocksFitAStackOf64KiB) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (pthread_attr_setstacksize(&attributes, std::size_t{64} << 10) != 0) {
    GTEST_SKIP() << "this system has no stack so small";
  }
  pthread_attr_setguardsize(&attributes, std::size_t{1} << 20);  // No frame can leap over it.
  std::function<void()> work = [this] { take_steps(); };
  const auto run = [](void* erased) -> void* {
    (*static_cast<decltype(work)*>(erased))();
    return nullptr;
  };
  pthread_t thread{};
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &work), 0);
  pthread_join(thread, nullptr);
  EXPECT_EQ(failures_, 0);
}

// In strict mode the kernel kills a process for any system call but read, write and exit.
TEST_P(RealTime, StepsAndBlocksMakeNoSystemCall) {
  constexpr int kUnavailable = 77;
  const pid_t child = fork();
  if (child == 0) {
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0) _exit(kUnavailable);
    take_steps();
    syscall(SYS_exit, 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kUnavailable) {
    GTEST_SKIP() << "this system does not offer seccomp's strict mode";
  }
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace raggedrnn::test
