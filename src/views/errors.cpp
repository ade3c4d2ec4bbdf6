#include "views/errors.h"

// Not inline: formatting a number brings a GNU unique symbol, which would keep the user's shared
// library from ever being unloaded.
void raggedrnn::Dims::refuse_rank(std::size_t rank) {
  detail::fail("expected a rank of at most ", kMaxRank, ", got ", rank);
}

namespace raggedrnn::detail {

std::ostream& operator<<(std::ostream& out, const Dims& dims) {
  out << '[';
  for (int axis = 0; axis < dims.rank(); ++axis) out << (axis > 0 ? ", " : "") << dims[axis];
  return out << ']';
}

std::ostream& operator<<(std::ostream& out, DataType type) {
  switch (type) {
    case DataType::f32:
      return out << "f32";
    case DataType::bf16:
      return out << "bf16";
    case DataType::u8:
      return out << "u8";
    case DataType::s8:
      return out << "s8";
  }
  return out << "type " << static_cast<int>(type);
}

}  // namespace raggedrnn::detail
