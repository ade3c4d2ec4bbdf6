// What a worker program implements in order to be timed.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "matrix.h"
#include "settings.h"

namespace bench {

/// Whatever can be kept between calls is made in the constructor, which is not timed.
class Task {
 public:
  virtual ~Task() = default;

  /// The timed work.
  virtual void run() = 0;

  /// The last run's result in f32. It spoils the original, which the next run must write again.
  virtual Matrix take_output() = 0;

  /// The library's version and the code path that it chose.
  virtual std::string description() const = 0;
};

/// Each worker program defines this once. It throws if the library cannot run the problem.
std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings);

}  // namespace bench
