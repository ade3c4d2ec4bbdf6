// Errors for bad arguments. A message reads "argument: expected this, got that".
#pragma once

#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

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

/// Joins text and values. A string stream would bring all the code of locales into the WebAssembly
/// module.
class Message {
 public:
  void add(std::string_view text);
  void add(const char* text);
  void add(const void* address);
  void add(const Dims& dims);
  void add(DataType type);
  void add(double number);
  void add(char letter);

  template <std::integral Integer>
  void add(Integer number) {
    add_whole(std::conditional_t<std::is_signed_v<Integer>, long long, unsigned long long>{number});
  }

  const std::string& text() const noexcept { return text_; }

 private:
  void add_whole(long long number);
  void add_whole(unsigned long long number);

  std::string text_;
};

template <class Error = std::invalid_argument, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  Message message;
  (message.add(parts), ...);
  throw Error(message.text());
}

}  // namespace raggedrnn::detail
