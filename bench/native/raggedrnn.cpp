// raggedrnn through its public API, on the rows as they arrive: ragged and unsorted.
#include "raggedrnn/raggedrnn.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "contender.h"

namespace bench {
namespace {

namespace rr = raggedrnn;

rr::View view(const Matrix& matrix) { return {matrix.data(), {matrix.rows(), matrix.columns()}}; }

rr::View row_view(const Matrix& matrix, Index row) {
  return {matrix.row(row), {1, matrix.columns()}};
}

rr::Gru make_gru(const Problem& problem, const Settings& settings) {
  const Index hidden = problem.hidden_size;
  std::vector<Matrix> recurrent_biases;
  const auto make_cell = [&](const Cell& cell) {
    rr::GruCell result{.input_weights = view(cell.input_weights),
                       .recurrent_weights = view(cell.recurrent_weights),
                       .bias = rr::ConstView(cell.bias.data(), {3 * hidden}),
                       .reset = problem.reset_after ? rr::Reset::after : rr::Reset::before};
    if (problem.reset_after) {
      const Matrix& bias = recurrent_biases.emplace_back(3, hidden);
      std::copy_n(cell.bias.row(3), hidden, bias.row(2));
      result.recurrent_bias = rr::ConstView(bias.data(), {3 * hidden});
    }
    return result;
  };

  std::vector<rr::Layer> layers;
  for (Index layer = 0; layer < problem.layers; ++layer) {
    layers.push_back({.forward = make_cell(problem.cell(layer, 0))});
    if (problem.directions == 2) layers.back().backward = make_cell(problem.cell(layer, 1));
  }
  return rr::Gru(layers, {.isa = settings.text("isa")});
}

class Raggedrnn : public Contender {
 public:
  Raggedrnn(const Problem& problem, const Settings& settings)
      : Contender(problem),
        problem_(problem),
        gru_(make_gru(problem, settings)),
        threads_{.count = static_cast<int>(settings.number("threads"))},
        y_(problem.rows(), problem.output_size()) {
    if (problem.streaming) stream_.emplace(gru_);
    for (const Sequence& sequence : problem.sequences) lengths_.push_back(sequence.length);
    for (Index row = 0; row < problem.rows(); ++row) {
      for (Index direction = 0; direction < problem.directions; ++direction) {
        output(row, direction) = y_.row(row) + direction * problem.hidden_size;
      }
    }
  }

  void run() override { problem_.streaming ? run_steps() : run_batch(); }

  std::string description() const override { return "raggedrnn, " + std::string(gru_.isa()); }

 private:
  void run_batch() {
    gru_.run(view(problem_.input), rr::Batch::from_lengths(lengths_), view(y_),
             {.threads = threads_});
  }

  void run_steps() {
    stream_->reset();
    for (Index step = 0; step < problem_.rows(); ++step) {
      stream_->step(row_view(problem_.input, step), row_view(y_, step));
    }
  }

  const Problem& problem_;
  rr::Gru gru_;
  rr::Threads threads_;
  std::vector<Index> lengths_;
  std::optional<rr::Stream> stream_;
  Matrix y_;
};

}  // namespace

std::unique_ptr<Contender> make_contender(const Problem& problem, const Settings& settings) {
  return std::make_unique<Raggedrnn>(problem, settings);
}

}  // namespace bench
