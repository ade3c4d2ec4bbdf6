// A plug-in of some host, which links the library.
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
