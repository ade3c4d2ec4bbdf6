// Python's arrays as views.
#include "bindings.h"

namespace raggedrnn::python {
namespace {

DataType type_of(nb::dlpack::dtype dtype) {
  if (dtype == nb::dtype<float>()) return DataType::f32;
  if (dtype == nb::dtype<std::uint16_t>()) return DataType::bf16;
  if (dtype == nb::dtype<std::uint8_t>()) return DataType::u8;
  if (dtype == nb::dtype<std::int8_t>()) return DataType::s8;
  throw nb::type_error("unsupported element type");
}

template <class Result, class Array>
Result make_view(const Array& array) {
  return {array.data(), type_of(array.dtype()), Dims(std::span(array.shape_ptr(), array.ndim())),
          Dims(std::span(array.stride_ptr(), array.ndim()))};
}

}  // namespace

ConstView view_of(const Input& array) { return make_view<ConstView>(array); }
View view_of(const Output& array) { return make_view<View>(array); }

}  // namespace raggedrnn::python
