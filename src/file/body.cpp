#include "file/body.h"

#include <cstdint>
#include <cstring>
#include <utility>

#include "platform/isa.h"
#include "views/checks.h"
#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

using Word = std::uint32_t;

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

class BodyWriter {
 public:
  void operator()(auto... values) { (write(values), ...); }

  Bytes bytes;

 private:
  void append(const void* from, std::size_t size) {
    bytes.resize(bytes.size() + size);
    std::memcpy(bytes.data() + bytes.size() - size, from, size);
  }

  template <class T>
  void write(T value) {
    if constexpr (std::is_enum_v<T>) {
      write(static_cast<Word>(value));
    } else if constexpr (std::is_arithmetic_v<T>) {
      append(&value, sizeof value);
    } else {
      fields(*this, value);
    }
  }

  template <class T>
  void write(std::optional<T> value) {
    write(Word{value.has_value()});
    if (value) write(*value);
  }

  template <class... Kinds>
  void write(std::variant<Kinds...> value) {
    write(static_cast<Word>(value.index()));
    std::visit(*this, value);
  }

  void write(ConstView array) {
    write(static_cast<Word>(array.rank()));
    for (const Index size : array.shape()) write(static_cast<Word>(size));
    std::vector<float> row(array.shape()[array.rank() - 1]);
    for (Index i = 0; i * std::ssize(row) < element_count(array.shape()); ++i) {
      read_floats(portable_kernels(), last_axis(array).at(i * array.strides()[0]), std::ssize(row),
                  row.data());
      append(row.data(), row.size() * sizeof(float));
    }
  }
};

class BodyReader {
 public:
  BodyReader(std::span<const std::byte> body, std::list<std::vector<float>>& arrays)
      : rest_(body), arrays_(arrays) {}

  void operator()(auto&... values) { (read(values), ...); }

  Word word(const char* name, Word most) {
    Word value = 0;
    read(value);
    if (value > most)
      fail("the file is malformed: expected ", name, " of at most ", most, ", got ", value);
    return value;
  }

  void finish() const {
    if (!rest_.empty()) fail("the file is malformed: ", rest_.size(), " bytes are left over");
  }

 private:
  const std::byte* take(std::uint64_t count, std::size_t size) {
    if (count > rest_.size() / size) fail("the file is malformed: its fields run past its end");
    return std::exchange(rest_, rest_.subspan(count * size)).data();
  }

  template <class T>
  void read(T& value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(word("a choice", 255));  // The model refuses one that it lacks.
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
      const Cell kinds[] = {GruCell{none_, none_}, LstmCell{none_, none_}, ElmanCell{none_, none_},
                            Dense{none_}};
      std::visit(*this, value.emplace(kinds[word("a kind of cell", 3)]));
    } else {
      read(value.emplace());
    }
  }

  void read(GateActivation& gates) {
    if (word("a kind of gate", 1) == 1) read(gates.emplace<HardSigmoid>());
  }

  void read(ConstView& array) {
    const Word rank = word("a rank", 2);
    const Index rows = rank == 2 ? word("a height", kMaxWidth) : 1;
    const Index columns = word("a width", Word{1} << 30);
    if (rank == 0) fail("the file is malformed: an array has no dimensions");
    const std::byte* from = take(rows * columns, sizeof(float));
    std::vector<float>& values = arrays_.emplace_back(rows * columns);
    if (!values.empty()) std::memcpy(values.data(), from, values.size() * sizeof(float));
    array = {values.data(), rank == 2 ? Dims{rows, columns} : Dims{columns}};
  }

  std::span<const std::byte> rest_;
  std::list<std::vector<float>>& arrays_;
  ConstView none_{nullptr, DataType::f32, {}, {}};
};

}  // namespace

Bytes encode_body(const std::vector<RnnLayer>& layers, const RnnOptions& options) {
  BodyWriter file;
  file(options, static_cast<Word>(layers.size()));
  for (const RnnLayer& layer : layers) file(layer);
  return std::move(file.bytes);
}

StoredModel decode_body(std::span<const std::byte> body) {
  StoredModel model;
  BodyReader file(body, model.arrays);
  file(model.options);
  model.layers.resize(file.word("a count of layers", kMaxLayers));
  for (RnnLayer& layer : model.layers) file(layer);
  file.finish();
  return model;
}

}  // namespace raggedrnn::detail
