#include "reference.h"

#include <algorithm>
#include <cmath>

namespace raggedrnn::test {

Floats uniform(std::mt19937& random, Index count, float bound) {
  std::uniform_real_distribution<float> distribution(-bound, bound);
  Floats values(count);
  for (float& value : values) value = distribution(random);
  return values;
}

RandomCell::RandomCell(std::mt19937& random, Index input_width, Index hidden_width, Reset placement,
                       Activation candidate)
    : inputs(input_width),
      hidden(hidden_width),
      reset(placement),
      activation(candidate),
      w(uniform(random, inputs * 3 * hidden, 1 / std::sqrt(static_cast<float>(inputs)))),
      u(uniform(random, hidden * 3 * hidden, 1 / std::sqrt(static_cast<float>(hidden)))),
      b(uniform(random, 3 * hidden, 0.5F)),
      d(uniform(random, 3 * hidden, 0.5F)) {}

GruCell RandomCell::view() const {
  return {{w.data(), {inputs, 3 * hidden}},
          {u.data(), {hidden, 3 * hidden}},
          ConstView(b.data(), {3 * hidden}),
          ConstView(d.data(), {3 * hidden}),
          reset,
          activation};
}

void RandomCell::step(const float* x, std::vector<double>& h) const {
  const auto affine = [&](const auto* row, Index width, const Floats& matrix, const Floats& bias,
                          Index column) {
    double sum = bias[column];
    for (Index k = 0; k < width; ++k) sum += double{row[k]} * matrix[k * 3 * hidden + column];
    return sum;
  };
  const auto gate = [&](Index column) {
    return 1 / (1 + std::exp(-affine(x, inputs, w, b, column) -
                             affine(h.data(), hidden, u, d, column)));
  };
  std::vector<double> reset_h(hidden);
  std::vector<double> next(hidden);
  for (Index j = 0; j < hidden; ++j) reset_h[j] = gate(hidden + j) * h[j];
  for (Index j = 0; j < hidden; ++j) {
    const Index column = 2 * hidden + j;
    const double sum =
        affine(x, inputs, w, b, column) +
        (reset == Reset::before ? affine(reset_h.data(), hidden, u, d, column)
                                : gate(hidden + j) * affine(h.data(), hidden, u, d, column));
    const double c = activation == Activation::relu ? std::max(sum, 0.0) : std::tanh(sum);
    next[j] = std::lerp(c, h[j], gate(j));
  }
  h = std::move(next);
}

std::vector<double> reference_output(const RandomCell& cell, const Floats& x,
                                     std::span<const Index> lengths, bool backward) {
  std::vector<double> y(x.size() / cell.inputs * cell.hidden);
  Index first = 0;
  for (const Index length : lengths) {
    std::vector<double> h(cell.hidden);
    for (Index step = 0; step < length; ++step) {
      const Index row = first + (backward ? length - 1 - step : step);
      cell.step(&x[row * cell.inputs], h);
      std::ranges::copy(h, &y[row * cell.hidden]);
    }
    first += length;
  }
  return y;
}

}  // namespace raggedrnn::test
