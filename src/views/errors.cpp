#include "views/errors.h"

#include <array>
#include <cstdio>

void raggedrnn::Dims::refuse_rank(std::size_t rank) {
  detail::fail("expected a rank of at most ", kMaxRank, ", got ", rank);
}

namespace raggedrnn::detail {
namespace {

auto printed(const char* format, auto value) {
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), format, value);
  return text;
}

}  // namespace

void Message::add(std::string_view text) { text_ += text; }
void Message::add(const char* text) { text_ += text; }
void Message::add(char letter) { text_ += letter; }
void Message::add(const void* address) { add(printed("%p", address).data()); }
void Message::add(double number) { add(printed("%g", number).data()); }
void Message::add_whole(long long number) { add(printed("%lld", number).data()); }
void Message::add_whole(unsigned long long number) { add(printed("%llu", number).data()); }

void Message::add(const Dims& dims) {
  add("[");
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (axis > 0) add(", ");
    add(dims[axis]);
  }
  add("]");
}

void Message::add(DataType type) {
  switch (type) {
    case DataType::f32:
      return add("f32");
    case DataType::bf16:
      return add("bf16");
    case DataType::u8:
      return add("u8");
    case DataType::s8:
      return add("s8");
  }
  add("type ");
  add(static_cast<int>(type));
}

}  // namespace raggedrnn::detail
