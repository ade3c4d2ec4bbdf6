// The kinds of field that an .rrnn file has, written and read. See docs/format.md.
#pragma once

#include <cstdint>
#include <cstring>
#include <list>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <variant>
#include <vector>

#include "file/envelope.h"
#include "raggedrnn/rnn.h"
#include "views/errors.h"

namespace raggedrnn::detail {

using Word = std::uint32_t;

template <class... Parts>
[[noreturn]] void malformed(const Parts&... parts) {
  fail("the file is malformed: ", parts...);
}

// Each list of fields, in the order of the file, serves both for writing and for reading.

void fields(auto& file, GruCell& cell) {
  file(cell.reset, cell.activation, cell.gate_activation);
  file(cell.input_weights, cell.recurrent_weights, cell.bias, cell.recurrent_bias);
}

void fields(auto& file, LstmCell& cell) {
  file(cell.clip, cell.activation, cell.gate_activation);
  file(cell.input_weights, cell.recurrent_weights, cell.bias, cell.peepholes, cell.projection);
}

void fields(auto& file, ElmanCell& cell) {
  file(cell.activation, cell.input_weights, cell.recurrent_weights, cell.bias);
}

void fields(auto& file, Dense& cell) { file(cell.activation, cell.weights, cell.bias); }
void fields(auto& /*file*/, Sigmoid& /*gates*/) {}
void fields(auto& file, HardSigmoid& gates) { file(gates.slope); }

void fields(auto& file, RnnLayer& layer) {
  file(layer.input_precision, layer.recurrent_precision, layer.forward, layer.backward);
}

void fields(auto& file, RnnOptions& options) {
  file(options.precision, options.sample_rate, options.skip, options.initial_state);
}

class FieldWriter {
 public:
  void operator()(const auto&... values) { (write(values), ...); }

  /// Seven bits to a byte, the lowest first. Each byte but the last has its top bit set.
  void small_number(Word value);

  Bytes bytes;

 private:
  void append(const void* from, std::size_t size);

  template <class T>
  void write(T value) {
    if constexpr (std::is_enum_v<T> || std::is_same_v<T, bool>) {
      write(static_cast<Word>(value));
    } else if constexpr (std::is_arithmetic_v<T>) {
      append(&value, sizeof value);
    } else {
      fields(*this, value);
    }
  }

  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }

  template <class... Kinds>
  void write(const std::variant<Kinds...>& value) {
    write(static_cast<Word>(value.index()));
    std::visit(*this, value);
  }

  template <class T>
  void write(const std::vector<T>& values) {
    write(static_cast<Word>(values.size()));
    for (const T& value : values) write(value);
  }

  void write(const std::string& text);
  void write(const ConstView& array);
};

/// What the views of a file's arrays point to.
using StoredArrays = std::list<std::vector<float>>;

/// It makes room only for what the rest of the file could hold.
class FieldReader {
 public:
  FieldReader(std::span<const std::byte> body, StoredArrays& arrays)
      : rest_(body), arrays_(arrays) {}

  void operator()(auto&... values) { (read(values), ...); }

  Word word(const char* name, Word most = ~Word{0});
  Word small_number();
  Cell cell();
  std::span<const float> values();  ///< Those of an array.

  void finish() const;

 private:
  const std::byte* take(std::uint64_t count, std::size_t size);

  template <class T>
  void read(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(word("a choice", 255));  // The model refuses one that it lacks.
    } else if constexpr (std::is_same_v<T, bool>) {
      value = word("a flag", 1) == 1;
    } else if constexpr (std::is_arithmetic_v<T>) {
      std::memcpy(&value, take(1, sizeof value), sizeof value);
    } else {
      fields(*this, value);
    }
  }

  template <class T>
  void read(std::optional<T>& value) {
    if (word("a flag", 1) == 0) return;
    if constexpr (std::is_same_v<T, ConstView>) {
      read(value.emplace(none_));
    } else if constexpr (std::is_same_v<T, Cell>) {
      value = cell();
    } else {
      read(value.emplace());
    }
  }

  template <class T>
  void read(std::vector<T>& values) {
    for (Word left = word("a count"); left > 0; --left) read(values.emplace_back());
  }

  void read(std::string& text);
  void read(GateActivation& gates);
  void read(ConstView& array);

  std::span<const std::byte> rest_;
  StoredArrays& arrays_;
  ConstView none_{nullptr, DataType::f32, {}, {}};
};

}  // namespace raggedrnn::detail
