// The floating-point mode that the small operators run in.
#pragma once

#include <cstdint>

namespace raggedrnn::detail {

/// For its lifetime this thread rounds to nearest, traps nothing and keeps subnormals, whatever its
/// host has set. A thread that is in that mode already pays for one read.
class PlainArithmetic {
 public:
  PlainArithmetic() noexcept : saved_(read()) {
    if (differs()) write(kPlain);
  }
  ~PlainArithmetic() {
    if (differs()) write(saved_);
  }
  PlainArithmetic(const PlainArithmetic&) = delete;
  PlainArithmetic& operator=(const PlainArithmetic&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode kPlain = 0x1F80;  // MXCSR: all exceptions masked.
  static constexpr Mode kStatusFlags = 0x3F;
  static Mode read() noexcept { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) noexcept { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode kPlain = 0;
  static constexpr Mode kStatusFlags = 0;
  static Mode read() noexcept {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using Mode = unsigned;
  static constexpr Mode kPlain = 0;
  static constexpr Mode kStatusFlags = 0;
  static Mode read() noexcept { return 0; }
  static void write(Mode) noexcept {}
#endif

  bool differs() const noexcept { return (saved_ & ~kStatusFlags) != kPlain; }

  Mode saved_;
};

}  // namespace raggedrnn::detail
