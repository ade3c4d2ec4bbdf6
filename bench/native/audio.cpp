// A block of audio through a small cell, with the state carried from call to call.
// The output is a dense layer that takes the mean of the units.
#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "problem.h"
#include "raggedrnn/raggedrnn.h"
#include "task.h"

namespace bench {
namespace {

namespace rr = raggedrnn;

rr::ConstView view_of(const Matrix& matrix) {
  return {matrix.data(), {matrix.rows(), matrix.columns()}};
}

rr::GruCell gru_of(const Cell& cell, Matrix& recurrent_bias) {
  const Index hidden = recurrent_bias.columns();
  std::copy_n(cell.bias.row(3), hidden, recurrent_bias.row(2));
  return {view_of(cell.input_weights), view_of(cell.recurrent_weights),
          rr::ConstView(cell.bias.data(), {3 * hidden}),
          rr::ConstView(recurrent_bias.data(), {3 * hidden}), rr::Reset::after};
}

class Audio : public Task {
 public:
  Audio(const std::filesystem::path& directory, const Settings& settings)
      : block_(settings.number("block", 64)),
        problem_(Problem::load(directory)),
        model_(make_model(settings.text("isa"))) {}

  std::string description() const override { return "raggedrnn, " + std::string(model_.isa()); }

  Matrix take_output() override {
    Matrix result(y_.rows(), y_.columns());
    std::swap_ranges(y_.data(), y_.data() + y_.size(), result.data());
    return result;
  }

  void run() override {
    stream_.reset();
    for (Index t = 0; t < y_.rows(); t += block_) {
      stream_.process({problem_.input.row(t), {block_, 1}}, {y_.row(t), {block_, 1}});
    }
  }

 private:
  rr::Rnn make_model(const std::string& isa) {
    const Cell& cell = problem_.cell(0, 0);
    const std::vector<float> mean(static_cast<std::size_t>(hidden_),
                                  1 / static_cast<float>(hidden_));
    std::vector<rr::RnnLayer> layers(2);
    if (problem_.kind == Kind::lstm) {
      layers[0].forward = rr::LstmCell{view_of(cell.input_weights), view_of(cell.recurrent_weights),
                                       rr::ConstView(cell.bias.data(), {4 * hidden_})};
    } else {
      layers[0].forward = gru_of(cell, recurrent_bias_);
    }
    layers[1].forward = rr::Dense{{mean.data(), {hidden_, 1}}};
    return rr::Rnn(layers, {.isa = isa});
  }

  Index block_;
  Problem problem_;
  Index hidden_ = problem_.hidden_size;
  Matrix recurrent_bias_{3, hidden_};
  rr::Rnn model_;
  rr::Stream stream_{model_};
  Matrix y_{problem_.rows(), model_.output_size()};
};

}  // namespace

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  return std::make_unique<Audio>(problem, settings);
}

}  // namespace bench
