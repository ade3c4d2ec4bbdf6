// Measures what one core can do at most, in assembly that shares nothing with the library.
//
//   limits isa=NAME bytes="N N ..."
//
// prints "precision operations-per-second" for each precision, then "N bytes-per-second" for
// reading each buffer size. A multiply-add is two operations. An ISA without kernels here prints
// nothing.
#include <algorithm>
#include <chrono>
#include <exception>
#include <iostream>
#include <sstream>
#include <string_view>
#include <vector>

#include "matrix.h"
#include "raggedrnn/runtime.h"
#include "settings.h"

namespace bench {
namespace {

/// A loop of `passes` passes. A multiplying kernel ignores `data`; a reading one advances through
/// it.
struct Kernel {
  std::string_view isa;
  std::string_view job;  ///< A precision, or "read".
  Index work;            ///< Operations or bytes in each copy of the instruction.
  void (*run)(const float* data, Index passes);
};

// LOOP repeats its instruction kCopies times in a pass, with \i as the copy's own register: enough
// independent chains to hide the latency. Registers start at zero, so no value is subnormal.
// clang-format off
#if defined(__x86_64__)

constexpr Index kCopies = 12;
#define LOOP(instruction, advance)                                                               \
  [](const float* data, Index passes) {                                                          \
    asm volatile("vzeroall\n1:\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction "\n.endr\n"      \
                 "add $12*" #advance ", %0\ndec %1\njnz 1b\nvzeroupper"                          \
                 : "+r"(data), "+r"(passes) :                                                    \
                 : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",       \
                   "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"); \
  }
#define MULTIPLY(name, r) LOOP(name " %%" r "15, %%" r "14, %%" r "\\i", 0)
// Without VNNI, bytes are multiplied in pairs, and the pairs are widened and added.
#define IN_PAIRS(r)                                                                          \
  LOOP("vpmaddubsw %%" r "15, %%" r "14, %%" r "13\nvpmaddwd %%" r "12, %%" r "13, %%" r "13\n" \
       "vpaddd %%" r "13, %%" r "\\i, %%" r "\\i", 0)
#define HALVES(r) \
  LOOP("vpmaddwd %%" r "15, %%" r "14, %%" r "13\nvpaddd %%" r "13, %%" r "\\i, %%" r "\\i", 0)

constexpr Kernel kKernels[] = {
    {"avx512_bf16", "bf16", 64, MULTIPLY("vdpbf16ps", "zmm")},
    {"avx512_vnni", "int8", 128, MULTIPLY("vpdpbusd", "zmm")},
    {"avx512_vnni", "int16", 64, MULTIPLY("vpdpwssd", "zmm")},
    {"avx512", "f32", 32, MULTIPLY("vfmadd231ps", "zmm")},
    {"avx512", "int8", 128, IN_PAIRS("zmm")},
    {"avx512", "int16", 64, HALVES("zmm")},
    {"avx512", "read", 64, LOOP("vmovaps 64*\\i(%0), %%zmm\\i", 64)},
    {"avx_vnni", "int8", 64, MULTIPLY("%{vex%} vpdpbusd", "ymm")},
    {"avx_vnni", "int16", 32, MULTIPLY("%{vex%} vpdpwssd", "ymm")},
    {"avx2", "f32", 16, MULTIPLY("vfmadd231ps", "ymm")},
    {"avx2", "int8", 64, IN_PAIRS("ymm")},
    {"avx2", "int16", 32, HALVES("ymm")},
    {"avx2", "read", 32, LOOP("vmovaps 32*\\i(%0), %%ymm\\i", 32)},
};

#elif defined(__aarch64__)

constexpr Index kCopies = 22;
#define CHAINS "0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23,24,25,26,27,28,29"
#define LOOP(instruction)                                                                        \
  [](const float* data, Index passes) {                                                          \
    asm volatile(".arch armv8.2-a+dotprod+bf16\n"                                                \
                 ".irp i," CHAINS ",30,31\nmovi v\\i\\().16b, #0\n.endr\n"                       \
                 "1:\n.irp i," CHAINS "\n" instruction "\n.endr\nsubs %1, %1, #1\nb.ne 1b"       \
                 : "+r"(data), "+r"(passes) :                                                    \
                 : "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", \
                   "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28",  \
                   "v29", "v30", "v31");                                                         \
  }

constexpr Kernel kKernels[] = {
    {"neon_bf16", "bf16", 16, LOOP("bfdot v\\i\\().4s, v30.8h, v31.8h")},
    {"neon_dot", "int8", 32, LOOP("sdot v\\i\\().4s, v30.16b, v31.16b")},
    {"neon", "f32", 8, LOOP("fmla v\\i\\().4s, v30.4s, v31.4s")},
    {"neon", "int8", 8, LOOP("smlal v\\i\\().4s, v30.4h, v31.4h")},
    {"neon", "read", 64, LOOP("ldp q0, q1, [%0, #32]\nldp q2, q3, [%0], #64")},
};

#else

constexpr Index kCopies = 1;
constexpr Kernel kKernels[] = {{}};

#endif
// clang-format on

/// The kernel of the first ISA, from `cap` down, that has one for this job.
const Kernel* find_kernel(std::string_view cap, std::string_view job) {
  const std::vector<std::string_view> isas = raggedrnn::isas();
  for (auto isa = cap.empty() ? isas.begin() : std::ranges::find(isas, cap); isa != isas.end();
       ++isa) {
    for (const Kernel& kernel : kKernels) {
      if (kernel.isa == *isa && kernel.job == job) return &kernel;
    }
  }
  return nullptr;
}

/// Work per second in the best of many samples, each long enough for the clock.
double best_rate(const Kernel& kernel, const float* data, Index passes) {
  using Clock = std::chrono::steady_clock;
  const Index repeats = 1 + 50'000 / passes;
  std::chrono::duration<double> best = std::chrono::hours(1);
  for (const auto end = Clock::now() + std::chrono::milliseconds(200); Clock::now() < end;) {
    const auto start = Clock::now();
    for (Index i = 0; i < repeats; ++i) kernel.run(data, passes);
    best = std::min<std::chrono::duration<double>>(best, Clock::now() - start);
  }
  return static_cast<double>(repeats * passes * kCopies * kernel.work) / best.count();
}

void report(const Settings& settings) {
  const std::string& isa = settings.text("isa");
  const Kernel* f32 = find_kernel(isa, "f32");
  const Kernel* read = find_kernel(isa, "read");
  if (f32 == nullptr || read == nullptr) return;

  // Any precision can be multiplied as f32, so none has a lower peak.
  const double f32_rate = best_rate(*f32, nullptr, 100'000);
  std::cout << "f32 " << f32_rate << '\n';
  for (const std::string_view precision : {"bf16", "int8", "int16"}) {
    const Kernel* kernel = find_kernel(isa, precision);
    const double rate = kernel == nullptr ? 0 : best_rate(*kernel, nullptr, 100'000);
    std::cout << precision << ' ' << std::max(rate, f32_rate) << '\n';
  }

  std::istringstream sizes(settings.text("bytes"));
  for (Index bytes = 0; sizes >> bytes;) {
    const Matrix buffer(1, bytes / Index{sizeof(float)});
    const Index passes = bytes / (kCopies * read->work);
    std::cout << bytes << ' ' << best_rate(*read, buffer.data(), passes) << '\n';
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    bench::report(bench::Settings(std::span(argv + 1, argv + argc)));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << argv[0] << ": " << error.what() << '\n';
    return 1;
  }
}
