#include "file/fields.h"

#include <utility>

#include "platform/isa.h"
#include "views/checks.h"
#include "views/elements.h"

namespace raggedrnn::detail {

void FieldWriter::append(const void* from, std::size_t size) {
  const auto* first = static_cast<const std::byte*>(from);
  bytes.insert(bytes.end(), first, first + size);
}

void FieldWriter::small_number(Word value) {
  for (; value > 0x7F; value >>= 7) bytes.push_back(static_cast<std::byte>(value | 0x80));
  bytes.push_back(static_cast<std::byte>(value));
}

void FieldWriter::write(const std::string& text) {
  if (const std::size_t end = text.find('\0'); end != std::string::npos) {
    fail("a file's text cannot hold a null character, and one follows '", text.substr(0, end), "'");
  }
  write(static_cast<Word>(text.size()));
  append(text.data(), text.size());
}

void FieldWriter::write(const ConstView& array) {
  write(static_cast<Word>(array.rank()));
  for (const Index size : array.shape()) write(static_cast<Word>(size));
  std::vector<float> row(array.shape()[array.rank() - 1]);
  for (Index i = 0; i * std::ssize(row) < element_count(array.shape()); ++i) {
    read_floats(baseline_kernels(), last_axis(array).at(i * array.strides()[0]), std::ssize(row),
                row.data());
    append(row.data(), row.size() * sizeof(float));
  }
}

const std::byte* FieldReader::take(std::uint64_t count, std::size_t size) {
  if (count > rest_.size() / size) malformed("its fields run past its end");
  return std::exchange(rest_, rest_.subspan(count * size)).data();
}

void FieldReader::finish() const {
  if (!rest_.empty()) malformed(rest_.size(), " bytes are left over");
}

Word FieldReader::word(const char* name, Word most) {
  Word value = 0;
  read(value);
  if (value > most) malformed("expected ", name, " of at most ", most, ", got ", value);
  return value;
}

Word FieldReader::small_number() {
  Word value = 0;
  for (int shift = 0;; shift += 7) {
    const auto byte = static_cast<Word>(*take(1, 1));
    if (shift == 28 && byte > 0xF) malformed("a number has more than 32 bits");
    value |= (byte & 0x7F) << shift;
    if (byte <= 0x7F) return value;
  }
}

Cell FieldReader::cell() {
  const Cell kinds[] = {GruCell{none_, none_}, LstmCell{none_, none_}, ElmanCell{none_, none_},
                        Dense{none_}};
  Cell result = kinds[word("a kind of cell", 3)];
  std::visit(*this, result);
  return result;
}

std::span<const float> FieldReader::values() {
  ConstView array = none_;
  read(array);
  return arrays_.back();
}

void FieldReader::read(std::string& text) {
  const Word size = word("a length");
  text.assign(reinterpret_cast<const char*>(take(size, 1)), size);
  if (text.find('\0') != std::string::npos) malformed("a text holds a null character");
}

void FieldReader::read(GateActivation& gates) {
  if (word("a kind of gate", 1) == 1) read(gates.emplace<HardSigmoid>());
}

void FieldReader::read(ConstView& array) {
  const Word rank = word("a rank", 2);
  const Index rows = rank == 2 ? word("a height", kMaxWidth) : 1;
  const Index columns = word("a width", Word{1} << 30);
  if (rank == 0) malformed("an array has no dimensions");
  const std::byte* from = take(rows * columns, sizeof(float));
  std::vector<float>& values = arrays_.emplace_back(rows * columns);
  if (!values.empty()) std::memcpy(values.data(), from, values.size() * sizeof(float));
  array = {values.data(), rank == 2 ? Dims{rows, columns} : Dims{columns}};
}

}  // namespace raggedrnn::detail
