// Random cells, and their equations in double precision.
#pragma once

#include <random>
#include <span>
#include <vector>

#include "raggedrnn/gru.h"

namespace raggedrnn::test {

using Floats = std::vector<float>;

Floats uniform(std::mt19937& random, Index count, float bound = 1);

struct RandomCell {
  RandomCell(std::mt19937& random, Index input_width, Index hidden_width, Reset placement,
             Activation candidate = Activation::tanh);

  GruCell view() const;

  /// Advances h by one step of input x.
  void step(const float* x, std::vector<double>& h) const;

  Index inputs;
  Index hidden;
  Reset reset;
  Activation activation;
  Floats w, u, b, d;
};

/// With `projected` outputs, it has every option.
struct RandomLstm {
  RandomLstm(std::mt19937& random, Index input_width, Index hidden_width, Index projected = 0);

  LstmCell view() const;

  /// Advances a state, h and then c.
  void step(const float* x, std::vector<double>& state) const;

  Index inputs;
  Index hidden;
  Index outputs;
  Floats w, u, b, peepholes, projection;
};

struct RandomElman {
  RandomElman(std::mt19937& random, Index input_width, Index hidden_width);

  ElmanCell view() const;
  void step(const float* x, std::vector<double>& h) const;

  Index inputs;
  Index hidden;
  Floats w, u, b;
};

/// The dense output [rows, H] of one cell from a zero state.
std::vector<double> reference_output(const RandomCell& cell, const Floats& x,
                                     std::span<const Index> lengths, bool backward);

}  // namespace raggedrnn::test
