// Errors for bad arguments. A message reads "argument: expected this, got that".
#pragma once

#include <ostream>
#include <sstream>
#include <stdexcept>

#include "raggedrnn/view.h"

namespace raggedrnn::detail {

/// A wrong element type, which Python reports as TypeError.
class TypeError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// A program that is past one of the limits on its size.
class LimitError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

std::ostream& operator<<(std::ostream& out, const Dims& dims);
std::ostream& operator<<(std::ostream& out, DataType type);

template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  std::ostringstream message;
  (message << ... << parts);
  throw Error(message.str());
}

}  // namespace raggedrnn::detail
