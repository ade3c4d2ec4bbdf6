// A task that calls one of the small operators, and the arrays that it works on.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "elements.h"
#include "task.h"

namespace bench {

class OperatorTask : public Task {
 public:
  /// Reads what bench/operators.py wrote. The setting `precision` is the type of the inputs.
  OperatorTask(const std::filesystem::path& directory, const Settings& settings);

  Matrix take_output() final;

 protected:
  std::string name_;  ///< cast, layer_norm or add_n
  Index rows_ = 0;
  Index columns_ = 0;
  Index calls_ = 0;  ///< In each run: one call can be too short for the clock.
  Matrix scale_;     ///< [1, columns]
  Matrix bias_;      ///< [1, columns]
  std::vector<Elements> inputs_;
  Elements output_;

 private:
  Elements allocate(Type type) { return owned_.emplace_back(rows_ * columns_, type).begin(); }

  std::vector<Buffer> owned_;
};

}  // namespace bench
