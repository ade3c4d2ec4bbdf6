// Runs a one-unit bidirectional GRU over three sequences of different lengths.
#include <raggedrnn/raggedrnn.h>

#include <exception>
#include <iostream>
#include <vector>

namespace rr = raggedrnn;

int main() try {
  // Columns are z, r, c. Both gates stay at one half, so h' = (h + relu(x)) / 2.
  const std::vector<float> input_weights{0, 0, 1};
  const std::vector<float> recurrent_weights{0, 0, 0};
  const rr::GruCell cell{.input_weights = {input_weights.data(), {1, 3}},
                         .recurrent_weights = {recurrent_weights.data(), {1, 3}},
                         .reset = rr::Reset::after,
                         .activation = rr::Activation::relu};
  const rr::Gru gru({rr::Layer{.forward = cell, .backward = cell}});

  const std::vector<float> x{8, 4, /**/ 2, /**/ 8, 0, 16};
  const std::vector<rr::Index> lengths{2, 1, 3};
  const rr::Index rows = std::ssize(x);
  std::vector<float> y(rows * gru.output_size());
  gru.run({x.data(), {rows, 1}}, rr::Batch::from_lengths(lengths), {y.data(), {rows, 2}});

  std::cout << "forward backward\n";
  for (rr::Index row = 0; row < rows; ++row)
    std::cout << y[2 * row] << ' ' << y[2 * row + 1] << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
