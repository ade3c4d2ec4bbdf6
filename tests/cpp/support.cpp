#include "support.h"

#include <cstdlib>

#include "platform/windows_api.h"
#include "raggedrnn/c_api.h"

#ifndef _WIN32
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#endif

namespace raggedrnn::test {

std::string refusal(const std::function<void()>& call) {
  try {
    call();
  } catch (const std::invalid_argument& error) {
    return error.what();
  }
  return "(accepted)";
}

void expect_c_refusal(int code, const char* cause) {
  EXPECT_EQ(code, RAGGEDRNN_INVALID);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, raggedrnn_last_error());
}

#ifdef _WIN32

GuardedBytes::GuardedBytes(std::size_t bytes) : mapped_((bytes / 4096 + 1) * 4096) {
  mapping_ = VirtualAlloc(nullptr, mapped_ + 4096, MEM_RESERVE, PAGE_NOACCESS);
  if (VirtualAlloc(mapping_, mapped_, MEM_COMMIT, PAGE_READWRITE) == nullptr)
    throw std::bad_alloc();
  data_ = static_cast<std::byte*>(mapping_) + mapped_ - bytes;
}

GuardedBytes::~GuardedBytes() { VirtualFree(mapping_, 0, MEM_RELEASE); }

void expect_in_a_forked_child(const std::function<bool()>& /*holds*/) { GTEST_SKIP() << "no fork"; }

#else

GuardedBytes::GuardedBytes(std::size_t bytes) {
  const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  mapped_ = (bytes / page + 2) * page;
  mapping_ = mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping_ == MAP_FAILED) throw std::bad_alloc();
  std::byte* guard = static_cast<std::byte*>(mapping_) + mapped_ - page;
  // qemu 7 reads the lanes that a masked load leaves out, so there the page only bars writing.
  const bool emulated = std::getenv("RAGGEDRNN_TEST_BEST_ISA") != nullptr;
  const int access = emulated && isas().front() == "avx2" ? PROT_READ : PROT_NONE;
  EXPECT_EQ(mprotect(guard, page, access), 0);
  data_ = guard - bytes;
}

GuardedBytes::~GuardedBytes() { munmap(mapping_, mapped_); }

void expect_in_a_forked_child(const std::function<bool()>& holds) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(holds() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#endif

Floats output_of(const Rnn& net, const Floats& x, std::span<const Index> lengths,
                 const Threads& threads) {
  const Index rows = std::ssize(x) / net.input_size();
  Floats y(rows * net.output_size());
  net.run({x.data(), {rows, net.input_size()}}, Batch::from_lengths(lengths),
          {y.data(), {rows, net.output_size()}}, {.threads = threads});
  return y;
}

}  // namespace raggedrnn::test
