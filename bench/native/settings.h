// A worker's command line.
#pragma once

#include <map>
#include <span>
#include <stdexcept>
#include <string>

#include "matrix.h"

namespace bench {

/// Arguments of the form name=value.
class Settings {
 public:
  explicit Settings(std::span<char* const> arguments) {
    for (const std::string argument : arguments) {
      const auto equals = argument.find('=');
      if (equals == std::string::npos) {
        throw std::invalid_argument("expected name=value, got " + argument);
      }
      values_[argument.substr(0, equals)] = argument.substr(equals + 1);
    }
  }

  bool has(const std::string& name) const { return values_.contains(name); }
  bool is(const std::string& name, const std::string& value) const {
    return has(name) && text(name) == value;
  }

  const std::string& text(const std::string& name) const {
    if (!has(name)) throw std::invalid_argument("missing the setting " + name);
    return values_.at(name);
  }

  Index number(const std::string& name) const { return std::stoll(text(name)); }
  Index number(const std::string& name, Index absent) const {
    return has(name) ? number(name) : absent;
  }

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace bench
