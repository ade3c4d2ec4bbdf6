// A plug-in of some host, which links the library.
#include <cstdlib>
#include <string_view>
#include <thread>
#include <vector>

#include "raggedrnn/gru.h"

/// Runs a model on two threads, and returns its last output.
extern "C" [[gnu::visibility("default")]] float run_on_two_threads() {
  using namespace raggedrnn;
  constexpr Index kWidth = 64;
  constexpr Index kRows = 512;
  const std::vector<float> values(kRows * kWidth, 0.01F);
  const ConstView weights(values.data(), {kWidth, 3 * kWidth});
  const GruCell cell{.input_weights = weights, .recurrent_weights = weights, .reset = Reset::after};
  std::vector<float> y(kRows * 2 * kWidth);
  Gru({{cell, cell}})
      .run({values.data(), {kRows, kWidth}}, {}, {y.data(), {kRows, 2 * kWidth}}, {.threads = {2}});
  return y.back();
}

namespace {

/// GUEST_CALLS makes the library run its model while the loader's lock is held.
const struct EarlyAndLateCaller {
  EarlyAndLateCaller() { call_if("loading"); }
  ~EarlyAndLateCaller() { call_if("unloading"); }

  static void call_if(std::string_view now) noexcept {
    const char* setting = std::getenv("GUEST_CALLS");
    const std::string_view wanted = setting != nullptr ? setting : "";
    if (!wanted.starts_with(now)) return;
    const auto call = [] {
      if (raggedrnn::default_threads() < 1 || !(run_on_two_threads() > 0)) std::abort();
    };
    wanted.ends_with("on a thread") ? std::thread(call).join() : call();
  }
} early_and_late_caller;  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace
