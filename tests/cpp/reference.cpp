#include "reference.h"

#include <algorithm>
#include <cmath>

namespace raggedrnn::test {
namespace {

constexpr float kClip = 0.8F;

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

Floats weights(std::mt19937& random, Index rows, Index columns) {
  return uniform(random, rows * columns, 1 / std::sqrt(static_cast<float>(rows)));
}

/// sums += row x matrix.
template <class T>
void add_product(const T* row, const Floats& matrix, std::vector<double>& sums) {
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    sums[i % sums.size()] += double{row[i / sums.size()]} * matrix[i];
  }
}

std::vector<double> gate_sums(const auto& cell, const float* x, const std::vector<double>& h) {
  std::vector<double> sums(cell.b.begin(), cell.b.end());
  add_product(x, cell.w, sums);
  add_product(h.data(), cell.u, sums);
  return sums;
}

}  // namespace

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
      w(weights(random, inputs, 3 * hidden)),
      u(weights(random, hidden, 3 * hidden)),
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
    return sigmoid(affine(x, inputs, w, b, column) + affine(h.data(), hidden, u, d, column));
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

RandomLstm::RandomLstm(std::mt19937& random, Index input_width, Index hidden_width, Index projected)
    : inputs(input_width),
      hidden(hidden_width),
      outputs(projected > 0 ? projected : hidden),
      w(weights(random, inputs, 4 * hidden)),
      u(weights(random, outputs, 4 * hidden)),
      b(uniform(random, 4 * hidden, 0.5F)),
      peepholes(uniform(random, 3 * hidden, projected > 0 ? 0.5F : 0)),
      projection(weights(random, hidden, projected)) {}

LstmCell RandomLstm::view() const {
  LstmCell cell{{w.data(), {inputs, 4 * hidden}},
                {u.data(), {outputs, 4 * hidden}},
                ConstView(b.data(), {4 * hidden})};
  if (projection.empty()) return cell;
  cell.peepholes = ConstView(peepholes.data(), {3 * hidden});
  cell.projection = ConstView(projection.data(), {hidden, outputs});
  cell.clip = kClip;
  return cell;
}

void RandomLstm::step(const float* x, std::vector<double>& state) const {
  const std::vector<double> sums = gate_sums(*this, x, state);
  const double limit = projection.empty() ? HUGE_VAL : kClip;
  std::vector<double> h(hidden);
  for (Index j = 0; j < hidden; ++j) {
    double& c = state[outputs + j];
    const auto sum = [&](Index gate, double peephole) {
      return std::clamp(sums[gate * hidden + j] + peephole * c, -limit, limit);
    };
    c = sigmoid(sum(1, peepholes[hidden + j])) * c +
        sigmoid(sum(0, peepholes[j])) * std::tanh(sum(2, 0));
    h[j] = sigmoid(sum(3, peepholes[2 * hidden + j])) * std::tanh(c);
  }
  std::vector<double> projected(outputs);
  add_product(h.data(), projection, projected);
  std::ranges::copy(projection.empty() ? h : projected, state.begin());
}

RandomElman::RandomElman(std::mt19937& random, Index input_width, Index hidden_width)
    : inputs(input_width),
      hidden(hidden_width),
      w(weights(random, inputs, hidden)),
      u(weights(random, hidden, hidden)),
      b(uniform(random, hidden, 0.5F)) {}

ElmanCell RandomElman::view() const {
  return {
      {w.data(), {inputs, hidden}}, {u.data(), {hidden, hidden}}, ConstView(b.data(), {hidden})};
}

void RandomElman::step(const float* x, std::vector<double>& h) const {
  h = gate_sums(*this, x, h);
  for (double& value : h) value = std::tanh(value);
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
