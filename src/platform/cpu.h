// What the CPU and the operating system let us execute.
#pragma once

namespace raggedrnn::detail {

/// One flag for each kernel table, under the table's name. Each implies those that it builds on.
struct CpuFeatures {
  bool portable = true;
  bool avx2 = false;
  bool avx_vnni = false;
  bool avx512 = false;
  bool avx512_vnni = false;
  bool avx512_bf16 = false;
  bool neon = false;
  bool neon_dot = false;
  bool neon_bf16 = false;
  bool wasm = true;  ///< An engine without SIMD refuses the whole module.
};

CpuFeatures detect_cpu() noexcept;

/// Tells the CPU that this thread is spinning.
inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace raggedrnn::detail
