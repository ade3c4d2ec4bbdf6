// Python's arrays as views.
#include <nanobind/stl/pair.h>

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

/// The memory of a DLPack capsule as a NumPy array, and whether it holds bf16. NumPy cannot import
/// that type itself, so it gets the bits as uint16.
template <class... Access>
auto from_capsule(nb::handle capsule) {
  using Array = nb::ndarray<nb::device::cpu, Access...>;
  auto* array = new Array(nb::cast<Array>(capsule, false));
  const nb::capsule owner(array, [](void* held) noexcept { delete static_cast<Array*>(held); });
  const bool is_bf16 = array->dtype().code == static_cast<int>(nb::dlpack::dtype_code::Bfloat);
  const std::vector<std::size_t> shape(array->shape_ptr(), array->shape_ptr() + array->ndim());
  nb::ndarray<nb::numpy, Access...> twin(array->data(), shape.size(), shape.data(), owner,
                                         array->stride_ptr(),
                                         is_bf16 ? nb::dtype<std::uint16_t>() : array->dtype());
  return std::pair(twin.cast(), is_bf16);
}

}  // namespace

ConstView view_of(const Input& array) { return make_view<ConstView>(array); }
View view_of(const Output& array) { return make_view<View>(array); }

void bind_arrays(nb::module_& module) {
  module.def("read_capsule", from_capsule<nb::ro>, "capsule"_a);
  module.def("write_capsule", from_capsule<>, "capsule"_a);
  // Only since DLPack 1.0 does a capsule say whether its memory may be written.
  module.def(
      "states_access",
      [](const nb::capsule& capsule) {
        return std::string_view(capsule.name()) == "dltensor_versioned";
      },
      "capsule"_a);
}

}  // namespace raggedrnn::python
