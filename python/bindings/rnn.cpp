#include "raggedrnn/rnn.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "file/body.h"

namespace raggedrnn::python {
namespace {

using Optional = std::optional<Input>;

GateActivation gates_of(std::optional<float> hard_slope) {
  return hard_slope ? GateActivation(HardSigmoid{*hard_slope}) : Sigmoid{};
}

OwnedCell owned_gru(const Input& w, const Input& u, const Optional& b, const Optional& d,
                    Reset reset, Activation activation, std::optional<float> hard_slope) {
  return {GruCell{view_of(w), view_of(u), view_of(b), view_of(d), reset, activation,
                  gates_of(hard_slope)},
          {w, u, b, d}};
}

OwnedCell owned_lstm(const Input& w, const Input& u, const Optional& b, const Optional& peepholes,
                     const Optional& projection, std::optional<float> clip, Activation activation,
                     std::optional<float> hard_slope) {
  return {LstmCell{view_of(w), view_of(u), view_of(b), view_of(peepholes), view_of(projection),
                   clip, activation, gates_of(hard_slope)},
          {w, u, b, peepholes, projection}};
}

OwnedCell owned_elman(const Input& w, const Input& u, const Optional& b, Activation activation) {
  return {ElmanCell{view_of(w), view_of(u), view_of(b), activation}, {w, u, b}};
}

OwnedCell owned_dense(const Input& w, const Optional& b, Activation activation) {
  return {Dense{view_of(w), view_of(b), activation}, {w, b}};
}

/// The fields of an RnnLayer.
using OwnedLayer = std::tuple<std::optional<OwnedCell>, std::optional<OwnedCell>,
                              std::optional<Precision>, std::optional<Precision>>;

/// The arguments of an Rnn. Python keeps the plain weights, so the model does not.
struct Blueprint {
  Blueprint(std::vector<OwnedLayer> given, Precision precision, const Optional& skip,
            const Optional& initial_state, std::optional<double> sample_rate)
      : owned(std::move(given)),
        arrays{skip, initial_state},
        options{precision, {}, view_of(skip), view_of(initial_state), sample_rate, false} {
    const auto cell_of = [](const std::optional<OwnedCell>& each) {
      return each ? std::optional(each->cell) : std::nullopt;
    };
    for (const auto& [forward, backward, input, recurrent] : owned) {
      layers.push_back({cell_of(forward), cell_of(backward), input, recurrent});
    }
  }

  std::vector<OwnedLayer> owned;
  std::vector<Optional> arrays;
  std::vector<RnnLayer> layers;
  RnnOptions options;
};

void construct_rnn(Rnn* self, const Blueprint& blueprint, std::string_view isa) {
  RnnOptions options = blueprint.options;
  options.isa = isa;
  const WithoutGil released;
  new (self) Rnn(blueprint.layers, options);
}

nb::bytes file_of(const Blueprint& blueprint, const Metadata& metadata) {
  RnnOptions options = blueprint.options;
  options.metadata = &metadata;
  const detail::Bytes file = detail::seal(detail::encode_body(blueprint.layers, options));
  return nb::bytes(file.data(), file.size());
}

Batch batch_of(Batch::Kind kind, const std::optional<Indices>& values) {
  if (!values) return {};
  if (kind == Batch::Kind::lengths) return Batch::from_lengths(span_of(*values));
  return Batch::from_offsets(span_of(*values));
}

void run(const Rnn& rnn, const Input& x, Batch::Kind kind, const std::optional<Indices>& values,
         const Output& y, const std::optional<Input>& initial_state,
         const std::optional<Output>& final_state, int threads) {
  const Batch batch = batch_of(kind, values);
  const WithoutGil released;
  rnn.run(view_of(x), batch, view_of(y), {view_of(initial_state), view_of(final_state), {threads}});
}

}  // namespace

void bind_rnn(nb::module_& module) {
  nb::enum_<Reset>(module, "Reset").value("before", Reset::before).value("after", Reset::after);
  nb::enum_<Activation>(module, "Activation")
      .value("tanh", Activation::tanh)
      .value("relu", Activation::relu)
      .value("linear", Activation::linear)
      .value("sigmoid", Activation::sigmoid);
  nb::enum_<Precision>(module, "Precision")
      .value("f32", Precision::f32)
      .value("bf16", Precision::bf16)
      .value("int8", Precision::int8)
      .value("int16", Precision::int16);

  nb::enum_<Batch::Kind>(module, "BatchKind")
      .value("lengths", Batch::Kind::lengths)
      .value("offsets", Batch::Kind::offsets);

  const nb::class_<OwnedCell> cell(module, "Cell");
  module.def("gru_cell", owned_gru, "input_weights"_a, "recurrent_weights"_a, "bias"_a,
             "recurrent_bias"_a, "reset"_a, "activation"_a, "hard_slope"_a);
  module.def("elman_cell", owned_elman, "input_weights"_a, "recurrent_weights"_a, "bias"_a,
             "activation"_a);
  module.def("lstm_cell", owned_lstm, "input_weights"_a, "recurrent_weights"_a, "bias"_a,
             "peepholes"_a, "projection"_a, "clip"_a, "activation"_a, "hard_slope"_a);

  module.def("dense", owned_dense, "weights"_a, "bias"_a, "activation"_a);

  nb::class_<Blueprint>(module, "Blueprint")
      .def(nb::init<std::vector<OwnedLayer>, Precision, const Optional&, const Optional&,
                    std::optional<double>>(),
           "layers"_a, "precision"_a, "skip"_a.none(), "initial_state"_a.none(),
           "sample_rate"_a.none())
      .def("to_bytes", file_of, "metadata"_a);

  nb::class_<Rnn>(module, "Rnn")
      .def("__init__", construct_rnn, "blueprint"_a, "isa"_a)
      .def("run", run, "x"_a, "kind"_a, "batch"_a, "y"_a, "initial_state"_a, "final_state"_a,
           "threads"_a)
      .def_prop_ro("input_size", &Rnn::input_size)
      .def_prop_ro("output_size", &Rnn::output_size)
      .def_prop_ro("state_size", &Rnn::state_size)
      .def_prop_ro("isa", &Rnn::isa);
}

}  // namespace raggedrnn::python
