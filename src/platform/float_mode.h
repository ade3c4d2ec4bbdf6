// The floating-point modes that kernels run in.
#pragma once

#include <cstdint>

namespace raggedrnn::detail {

/// For its lifetime this thread rounds to nearest, traps nothing, and flushes or keeps subnormals,
/// whatever its host has set. A thread that is in that mode already pays for one read.
template <bool kFlush>
class FloatMode {
 public:
  FloatMode() noexcept : saved_(read()) {
    if (differs()) write(kWanted | (saved_ & kStatusFlags));
  }
  ~FloatMode() {
    if (differs()) write(saved_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

 private:
#if defined(__x86_64__)
  using Mode = std::uint32_t;
  static constexpr Mode kWanted = kFlush ? 0x9FC0 : 0x1F80;  // MXCSR: masks, with FTZ and DAZ.
  static constexpr Mode kStatusFlags = 0x3F;
  static Mode read() noexcept { return __builtin_ia32_stmxcsr(); }
  static void write(Mode mode) noexcept { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode kWanted = kFlush ? Mode{1} << 24 : 0;  // FPCR: FZ.
  static constexpr Mode kStatusFlags = 0;
  static Mode read() noexcept {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) noexcept { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else  // WebAssembly has no modes. Its kernels flush what a cell carries from step to step.
  using Mode = unsigned;
  static constexpr Mode kWanted = 0;
  static constexpr Mode kStatusFlags = 0;
  static Mode read() noexcept { return 0; }
  static void write(Mode) noexcept {}
#endif

  bool differs() const noexcept { return (saved_ & ~kStatusFlags) != kWanted; }

  Mode saved_;
};

/// For GRUs. A decaying state reaches subnormals by itself, and each costs a microcode assist.
using FlushSubnormals = FloatMode<true>;

/// For the small operators, and for preparing weights.
using PlainArithmetic = FloatMode<false>;

}  // namespace raggedrnn::detail
