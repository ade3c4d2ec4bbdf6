// raggedrnn through its public API, on the rows as they arrive: ragged and unsorted.
#include "raggedrnn/raggedrnn.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "contender.h"
#include "raggedrnn_view.h"

namespace bench {
namespace {

rr::Precision precision_of(const Settings& settings) {
  if (settings.is("precision", "int8")) return rr::Precision::int8;
  if (settings.is("precision", "int16")) return rr::Precision::int16;
  return settings.is("precision", "bf16") ? rr::Precision::bf16 : rr::Precision::f32;
}

rr::Rnn make_model(const Problem& problem, const Settings& settings) {
  const Index hidden = problem.hidden_size;
  std::vector<Matrix> recurrent_biases;
  const auto make_cell = [&](const Cell& cell) -> rr::Cell {
    if (problem.kind == Kind::lstm) {
      return rr::LstmCell{.input_weights = view(cell.input_weights),
                          .recurrent_weights = view(cell.recurrent_weights),
                          .bias = rr::ConstView(cell.bias.data(), {4 * hidden})};
    }
    const bool after = problem.kind == Kind::reset_after;
    rr::GruCell result{.input_weights = view(cell.input_weights),
                       .recurrent_weights = view(cell.recurrent_weights),
                       .bias = rr::ConstView(cell.bias.data(), {3 * hidden}),
                       .reset = after ? rr::Reset::after : rr::Reset::before};
    if (after) {
      const Matrix& bias = recurrent_biases.emplace_back(3, hidden);
      std::copy_n(cell.bias.row(3), hidden, bias.row(2));
      result.recurrent_bias = rr::ConstView(bias.data(), {3 * hidden});
    }
    return result;
  };

  std::vector<rr::RnnLayer> layers;
  for (Index layer = 0; layer < problem.layers; ++layer) {
    layers.push_back({.forward = make_cell(problem.cell(layer, 0))});
    if (problem.directions == 2) layers.back().backward = make_cell(problem.cell(layer, 1));
  }
  return rr::Rnn(layers, {.precision = precision_of(settings), .isa = settings.text("isa")});
}

/// Input and output are bf16 in bf16. With codes they are f32, so quantizing the input is timed.
class Raggedrnn : public Contender {
 public:
  Raggedrnn(const std::filesystem::path& directory, const Settings& settings)
      : Contender(directory),
        model_(make_model(problem_, settings)),
        threads_{.count = static_cast<int>(settings.number("threads"))},
        x_(problem_.input.size(), settings.is("precision", "bf16") ? Type::bf16 : Type::f32),
        y_(problem_.rows() * problem_.output_size(), x_.begin().type()) {
    x_.begin().encode(problem_.input.data(), problem_.input.size());
    for (const Sequence& sequence : problem_.sequences) lengths_.push_back(sequence.length);
    if (problem_.streaming) stream_.emplace(model_, 1, threads_);
    for (Index row = 0; row < problem_.rows(); ++row) {
      const Elements x = x_.begin() + row * problem_.input_size;
      const Elements y = y_.begin() + row * problem_.output_size();
      for (Index direction = 0; direction < problem_.directions; ++direction) {
        output(row, direction) = y + direction * problem_.hidden_size;
      }
      if (problem_.streaming) {
        frames_.push_back({view(x, {1, problem_.input_size}), view(y, {1, problem_.hidden_size})});
      }
    }
  }

  void run() override { problem_.streaming ? run_steps() : run_batch(); }

  std::string description() const override { return "raggedrnn, " + std::string(model_.isa()); }

 private:
  struct Frame {
    rr::ConstView x;
    rr::View y;
  };

  void run_batch() {
    model_.run(view(x_.begin(), {problem_.rows(), problem_.input_size}),
               rr::Batch::from_lengths(lengths_),
               view(y_.begin(), {problem_.rows(), problem_.output_size()}), {.threads = threads_});
  }

  void run_steps() {
    stream_->reset();
    for (const Frame& frame : frames_) stream_->step(frame.x, frame.y);
  }

  rr::Rnn model_;
  rr::Threads threads_;
  Buffer x_;
  Buffer y_;
  std::vector<Index> lengths_;
  std::optional<rr::Stream> stream_;
  std::vector<Frame> frames_;
};

}  // namespace

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  return std::make_unique<Raggedrnn>(problem, settings);
}

}  // namespace bench
