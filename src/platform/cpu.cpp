#include "platform/cpu.h"

#include "platform/windows_api.h"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif
#if defined(__APPLE__)
#include <sys/sysctl.h>
#endif

namespace raggedrnn::detail {

#if defined(__APPLE__)
static bool system_reports(const char* feature) {
  int value = 0;
  size_t size = sizeof value;
  return sysctlbyname(feature, &value, &size, nullptr, 0) == 0 && value != 0;
}
#endif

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
#if defined(__APPLE__)
  // macOS begins to save a thread's AVX-512 registers only at its first such instruction.
  if (system_reports("hw.optional.avx512f")) low |= 0xE0;
#endif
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

  // Not every compiler's cpuid.h has these two, or has them right.
  constexpr unsigned kAvxVnni = 1U << 4;
  constexpr unsigned kAvx512Bf16 = 1U << 5;
  const unsigned newer = extended.eax >= 1 ? Cpuid(7, 1).eax : 0;
  cpu.avx_vnni = cpu.avx2 && has_all(newer, kAvxVnni);
  cpu.avx512_vnni = cpu.avx512 && has_all(extended.ecx, bit_AVX512VNNI);
  cpu.avx512_bf16 = cpu.avx512_vnni && has_all(newer, kAvx512Bf16);
  return cpu;
}

#elif defined(__aarch64__)

CpuFeatures detect_cpu() noexcept {
  CpuFeatures cpu{.neon = true};
#if defined(__linux__)
  // Older headers lack these names: HWCAP_ASIMDDP and HWCAP2_BF16.
  cpu.neon_dot = (getauxval(AT_HWCAP) >> 20 & 1) != 0;
  cpu.neon_bf16 = cpu.neon_dot && (getauxval(AT_HWCAP2) >> 14 & 1) != 0;
#elif defined(__APPLE__)
  cpu.neon_dot = system_reports("hw.optional.arm.FEAT_DotProd");
  cpu.neon_bf16 = cpu.neon_dot && system_reports("hw.optional.arm.FEAT_BF16");
#elif defined(_WIN32)
  // Likewise PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE and PF_ARM_V86_BF16_INSTRUCTIONS_AVAILABLE.
  cpu.neon_dot = IsProcessorFeaturePresent(43) != 0;
  cpu.neon_bf16 = cpu.neon_dot && IsProcessorFeaturePresent(68) != 0;
#endif
  return cpu;
}

#else

CpuFeatures detect_cpu() noexcept { return {}; }

#endif

}  // namespace raggedrnn::detail
