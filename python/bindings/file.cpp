// An .rrnn file as plain tuples, and the drafts through which any file is written.
#include <nanobind/stl/filesystem.h>

#include "bindings.h"
#include "file/body.h"
#include "platform/draft.h"

namespace raggedrnn::python {
namespace {

template <class T>
nb::object plain(const T& value) {
  if constexpr (std::is_enum_v<T>) {
    return nb::cast(value).attr("name");
  } else {
    return nb::cast(value);
  }
}

nb::object plain(const ConstView& array) {
  const std::vector<std::size_t> shape(array.shape().begin(), array.shape().end());
  return nb::ndarray<nb::numpy, const float>(array.data(), shape.size(), shape.data())
      .cast(nb::rv_policy::copy);
}

/// The slope of a hard sigmoid, or None.
nb::object plain(const GateActivation& gates) {
  const auto* hard = std::get_if<HardSigmoid>(&gates);
  return hard != nullptr ? nb::cast(hard->slope) : nb::none();
}

nb::object plain(const Cell& cell);

template <class T>
nb::object plain(const std::optional<T>& value) {
  return value ? plain(*value) : nb::none();
}

nb::object tuple_of(const auto&... values) { return nb::make_tuple(plain(values)...); }

// Each kind's name, and then its fields in their order.

nb::object fields_of(const GruCell& c) {
  return tuple_of(std::string_view("GRU"), c.input_weights, c.recurrent_weights, c.bias,
                  c.recurrent_bias, c.reset, c.activation, c.gate_activation);
}

nb::object fields_of(const LstmCell& c) {
  return tuple_of(std::string_view("LSTM"), c.input_weights, c.recurrent_weights, c.bias,
                  c.peepholes, c.projection, c.clip, c.activation, c.gate_activation);
}

nb::object fields_of(const ElmanCell& c) {
  return tuple_of(std::string_view("RNN"), c.input_weights, c.recurrent_weights, c.bias,
                  c.activation);
}

nb::object fields_of(const Dense& c) {
  return tuple_of(std::string_view("Dense"), c.weights, c.bias, c.activation);
}

nb::object plain(const Cell& cell) {
  return std::visit([](const auto& kind) { return fields_of(kind); }, cell);
}

nb::tuple contents_of(std::span<const std::byte> body) {
  const detail::StoredModel stored = detail::decode_body(body);
  nb::list layers;
  for (const RnnLayer& layer : stored.layers) {
    layers.append(
        tuple_of(layer.forward, layer.backward, layer.input_precision, layer.recurrent_precision));
  }
  const RnnOptions& o = stored.options;
  return nb::make_tuple(layers, tuple_of(o.precision, o.skip, o.initial_state, o.sample_rate));
}

/// A file's name need not be valid UTF-8.
void translate_file_errors(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const detail::FileError& error) {
    const nb::object text = nb::bytes(error.what()).attr("decode")("utf-8", "surrogateescape");
    PyErr_SetObject(PyExc_ValueError, text.ptr());
  } catch (const std::filesystem::filesystem_error& error) {
    const std::error_condition cause = error.code().default_error_condition();
    const nb::str name(nb::cast(error.path1()));
    PyErr_SetObject(PyExc_OSError,
                    nb::make_tuple(cause.value(), cause.message().c_str(), name).ptr());
  }
}

}  // namespace

void bind_file(nb::module_& module) {
  nb::register_exception_translator(translate_file_errors);
  module.def("read_model", [](const nb::bytes& file) {
    return contents_of(detail::unseal({static_cast<const std::byte*>(file.data()), file.size()}));
  });
  module.def("read_model", [](const std::filesystem::path& path) {
    return contents_of(detail::read_body(path));
  });
  nb::class_<detail::Draft>(module, "Draft")
      .def(nb::init<const std::filesystem::path&>(), "path"_a)
      .def_prop_ro("path", &detail::Draft::path)
      .def("create", &detail::Draft::create)
      .def("commit", &detail::Draft::commit);
}

}  // namespace raggedrnn::python
