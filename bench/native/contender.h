// What a library implements in order to be timed.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "problem.h"
#include "settings.h"

namespace bench {

/// Whatever can be kept between calls is made in the constructor, which is not timed.
class Contender {
 public:
  explicit Contender(const Problem& problem)
      : directions_(problem.directions),
        outputs_(static_cast<std::size_t>(problem.rows() * directions_)) {}
  virtual ~Contender() = default;

  /// The timed work: the whole problem, from a zero state.
  virtual void run() = 0;

  /// The library's version and the code path that it chose.
  virtual std::string description() const = 0;

  /// Where run() leaves the H values that the last layer gives for one input row and direction.
  /// The constructor sets it, so each library can keep the output layout that suits it.
  float*& output(Index row, Index direction) {
    return outputs_[static_cast<std::size_t>(row * directions_ + direction)];
  }

 private:
  Index directions_;
  std::vector<float*> outputs_;
};

/// Each worker program defines this once. The problem outlives the contender.
std::unique_ptr<Contender> make_contender(const Problem& problem, const Settings& settings);

}  // namespace bench
