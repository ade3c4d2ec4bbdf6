// An .rrnn file as plain tuples, and the drafts through which any file is written.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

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

/// Bytes that are no UTF-8 raise a ValueError.
nb::object plain(const std::string& text) {
  return nb::bytes(text.data(), text.size()).attr("decode")();
}

nb::object plain(const Cell& cell);
nb::object plain(const RnnLayer& layer);
nb::object plain(const detail::FixedInput& input);
nb::object plain(const detail::graph::Port& port);
nb::object plain(const detail::graph::State& state);

template <class T>
nb::object plain(const std::vector<T>& values) {
  nb::list list;
  for (const T& value : values) list.append(plain(value));
  return list;
}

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

nb::object plain(const RnnLayer& layer) {
  return tuple_of(layer.forward, layer.backward, layer.input_precision, layer.recurrent_precision);
}

nb::object plain(const detail::FixedInput& input) {
  return tuple_of(input.place, input.name, detail::kFixedTypes[input.type], input.shape,
                  input.values);
}

nb::object plain(const detail::graph::Port& port) { return tuple_of(port.name, port.shape); }
nb::object plain(const detail::graph::State& state) { return tuple_of(state.input, state.output); }

nb::object fields_of(const detail::StoredStack& stack) {
  const RnnOptions& o = stack.options;
  return tuple_of(stack.layers, o.precision, o.skip, o.initial_state, o.sample_rate);
}

nb::object fields_of(const detail::StoredProgram& p) {
  return tuple_of(p.precision, p.sample_rate, p.delay, p.graph, p.graph->inputs(),
                  p.graph->outputs(), p.graph->states(), p.forgets, p.fixed, p.truths, p.origins);
}

/// Whether it is a program, its fields, and its metadata.
nb::tuple contents_of(const detail::Body& body) {
  const detail::StoredModel stored = detail::decode_body(body);
  nb::dict metadata;
  for (const auto& [key, value] : stored.metadata) metadata[plain(key)] = plain(value);
  return nb::make_tuple(std::holds_alternative<detail::StoredProgram>(stored.kind),
                        std::visit([](const auto& kind) { return fields_of(kind); }, stored.kind),
                        metadata);
}

/// The fields of a FixedInput, with its type by name.
using Fixed = std::tuple<detail::Word, std::string, std::string_view, std::vector<detail::Word>,
                         std::vector<std::int64_t>>;

nb::bytes program_file(const Metadata& metadata, Precision precision,
                       std::optional<double> sample_rate, detail::Word delay,
                       std::shared_ptr<const detail::graph::Graph> graph, bool forgets,
                       const std::vector<Fixed>& fixed, std::vector<detail::Word> truths,
                       std::vector<std::string> origins) {
  detail::StoredProgram program{std::move(graph), precision, sample_rate,       delay,
                                forgets,          {},        std::move(truths), std::move(origins)};
  for (const auto& [place, name, type, shape, values] : fixed) {
    const auto number = std::ranges::find(detail::kFixedTypes, type) - detail::kFixedTypes.begin();
    program.fixed.push_back({place, name, static_cast<detail::Word>(number), shape, values});
  }
  const detail::Bytes file = detail::seal(detail::encode_body(program, metadata));
  return nb::bytes(file.data(), file.size());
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
  module.def("program_file", program_file, "metadata"_a, "precision"_a, "sample_rate"_a.none(),
             "delay"_a, "graph"_a, "forgets"_a, "fixed"_a, "truths"_a, "origins"_a);
  nb::class_<detail::Draft>(module, "Draft")
      .def(nb::init<const std::filesystem::path&>(), "path"_a)
      .def_prop_ro("path", &detail::Draft::path)
      .def("create", &detail::Draft::create)
      .def("commit", &detail::Draft::commit);
}

}  // namespace raggedrnn::python
