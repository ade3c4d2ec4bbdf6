#include "runtime/cpu.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace raggedrnn::detail {

#if defined(__x86_64__)

namespace {

struct Cpuid {
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;  // Zeros for a leaf that the CPU lacks.

  Cpuid(unsigned leaf, unsigned subleaf) {
    __get_cpuid_count(leaf, subleaf, &eax, &ebx, &ecx, &edx);
  }
};

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// XCR0: the registers that the operating system saves on a context switch.
unsigned saved_registers() {
  unsigned low = 0;
  asm volatile("xgetbv" : "=a"(low) : "c"(0) : "edx");
  return low;
}

}  // namespace

CpuFeatures detect_cpu() noexcept {
  constexpr unsigned kYmmState = 0x06;
  constexpr unsigned kZmmState = 0xE6;
  CpuFeatures cpu;
  if (!has_all(Cpuid(1, 0).ecx, bit_OSXSAVE | bit_AVX | bit_FMA)) return cpu;
  const Cpuid extended(7, 0);
  cpu.avx2 = has_all(saved_registers(), kYmmState) && has_all(extended.ebx, bit_AVX2);
  cpu.avx512 = cpu.avx2 && has_all(saved_registers(), kZmmState) &&
               has_all(extended.ebx, bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL);
  return cpu;
}

#elif defined(__aarch64__)

CpuFeatures detect_cpu() noexcept { return {.neon = true}; }

#else

CpuFeatures detect_cpu() noexcept { return {}; }

#endif

}  // namespace raggedrnn::detail
