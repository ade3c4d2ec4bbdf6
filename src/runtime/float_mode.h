// The floating-point mode that the GRU kernels run in.
#pragma once

#include <cstdint>

namespace raggedrnn::detail {

/// For its lifetime this thread rounds to nearest, traps nothing and treats subnormals as zero.
/// A decaying state reaches subnormals by itself, and they cost a microcode assist each.
class FlushSubnormals {
 public:
  FlushSubnormals() noexcept : saved_(read()) { write(kFlushing); }
  ~FlushSubnormals() { write(saved_); }
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode kFlushing = 0x9FC0;  // MXCSR: FTZ, all exceptions masked, DAZ.
  static Mode read() noexcept { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) noexcept { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode kFlushing = Mode{1} << 24;  // FPCR: FZ.
  static Mode read() noexcept {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using Mode = int;
  static constexpr Mode kFlushing = 0;
  static Mode read() noexcept { return 0; }
  static void write(Mode) noexcept {}
#endif

  Mode saved_;
};

}  // namespace raggedrnn::detail
