// A task that runs a model over a whole problem, from a zero state.
#pragma once

#include <cstddef>
#include <filesystem>
#include <vector>

#include "elements.h"
#include "problem.h"
#include "task.h"

namespace bench {

class Contender : public Task {
 public:
  explicit Contender(const std::filesystem::path& directory)
      : problem_(Problem::load(directory)),
        outputs_(static_cast<std::size_t>(problem_.rows() * problem_.directions)) {}

  /// [rows * directions, H]
  Matrix take_output() final {
    Matrix result(std::ssize(outputs_), problem_.hidden_size);
    for (Index row = 0; const Elements values : outputs_) {
      values.take(result.row(row++), result.columns());
    }
    return result;
  }

 protected:
  /// Where run() leaves the H values that the last layer gives for one input row and direction.
  /// The constructor sets it, so each library can keep the output layout that suits it.
  Elements& output(Index row, Index direction) {
    return outputs_[static_cast<std::size_t>(row * problem_.directions + direction)];
  }

  const Problem problem_;

 private:
  std::vector<Elements> outputs_;
};

}  // namespace bench
