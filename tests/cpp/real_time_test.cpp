// Proves that a stream's members do not allocate or make a system call. It replaces the global
// operator new, so it is a program of its own.
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <new>

#include "graph_reference.h"
#include "plan/runner.h"
#include "support.h"

namespace {

std::size_t allocations = 0;

void* allocate(std::size_t size, std::size_t alignment) {
  ++allocations;
  void* memory = nullptr;
  if (posix_memalign(&memory, std::max(alignment, sizeof(void*)), size) != 0)
    throw std::bad_alloc();
  return memory;
}

}  // namespace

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
    for (const Precision precision : {Precision::f32, Precision::bf16, Precision::int8}) {
      streams_.emplace_back(Rnn(layers, {precision, GetParam()}), 2);
    }
    const RandomCell amp(random_, 1, 12, Reset::after);
    const RnnOptions options{.isa = GetParam(),
                             .skip = ConstView(x_.data(), {1, 1}),
                             .initial_state = ConstView(x_.data(), {12})};
    amp_.emplace(Rnn({{amp.view()}, {Dense{{x_.data(), {12, 1}}}}}, options));
    x_[0] = 500;  // In int8, an uneven row.
    for (int number = 0; number < 30; ++number) {
      const auto precision = static_cast<Precision>(number % 3);
      runners_.emplace_back(std::make_shared<detail::plan::Plan>(random_graph(random_, number < 9),
                                                                 precision, GetParam()),
                            2);
    }
  }

  void take_steps() {
    for (const Index block : {100'000, 1, 0, 2, 33, 64, 4097}) {
      amp_->process({audio_.data(), {block, 1}}, {audio_.data(), {block, 1}});
    }
    amp_->reset();
    for (detail::plan::Runner& runner : runners_) {
      runner.advance(std::array<const float*, 1>{audio_.data()}, std::array{results_.data()}, 3);
      runner.reset(1);
    }
    for (Stream& stream : streams_) {
      stream.process({x_.data(), {2, 999, 20}, {20, 0, 1}}, {audio_.data(), {2, 999, 6}});
      for (int step = 0; step < 5000; ++step) {
        stream.step({x_.data(), {2, 20}}, {y_.data(), {2, 6}});
        stream.step({narrow_.data(), {2, 20}, {1, 2}}, {&narrow_[40], {2, 6}, {1, 2}});
      }
      stream.get_state({state_.data(), {2, 67}});
      stream.reset();
      stream.set_state({state_.data(), {67}}, 1);
    }
  }

  std::vector<Stream> streams_;
  std::vector<detail::plan::Runner> runners_;
  Floats results_ = Floats(1'000'000);
  Floats x_ = uniform(random_, 40);
  std::optional<Stream> amp_;
  Floats audio_ = uniform(random_, 100'000);
  Floats y_ = Floats(12);
  Floats state_ = Floats(134);
  std::vector<BFloat16> narrow_ = std::vector<BFloat16>(52);
};
RUN_ON_EVERY_ISA(RealTime);

TEST_P(RealTime, StepsAndBlocksAllocateNothing) {
  const std::size_t before = allocations;
  take_steps();
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0U);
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
