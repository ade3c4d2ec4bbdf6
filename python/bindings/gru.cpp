#include "raggedrnn/gru.h"

#include <nanobind/stl/pair.h>

#include "bindings.h"

namespace raggedrnn::python {
namespace {

/// A GruCell that keeps its arrays alive.
struct Cell {
  Input input_weights;
  Input recurrent_weights;
  std::optional<Input> bias;
  std::optional<Input> recurrent_bias;
  Reset reset;
  Activation activation;
};

using Directions = std::pair<std::optional<Cell>, std::optional<Cell>>;

std::optional<GruCell> cell_of(const std::optional<Cell>& cell) {
  if (!cell) return std::nullopt;
  return GruCell{view_of(cell->input_weights),
                 view_of(cell->recurrent_weights),
                 view_of(cell->bias),
                 view_of(cell->recurrent_bias),
                 cell->reset,
                 cell->activation};
}

void construct_gru(Gru* self, const std::vector<Directions>& directions, Precision precision,
                   std::string_view isa) {
  std::vector<Layer> layers;
  layers.reserve(directions.size());
  for (const auto& [forward, backward] : directions) {
    layers.push_back({cell_of(forward), cell_of(backward)});
  }
  const WithoutGil released;
  new (self) Gru(layers, {precision, isa});
}

Batch batch_of(Batch::Kind kind, const std::optional<Indices>& values) {
  if (!values) return {};
  if (kind == Batch::Kind::lengths) return Batch::from_lengths(span_of(*values));
  return Batch::from_offsets(span_of(*values));
}

void run(const Gru& gru, const Input& x, Batch::Kind kind, const std::optional<Indices>& values,
         const Output& y, const std::optional<Input>& initial_state,
         const std::optional<Output>& final_state, int threads) {
  const Batch batch = batch_of(kind, values);
  const WithoutGil released;
  gru.run(view_of(x), batch, view_of(y), {view_of(initial_state), view_of(final_state), {threads}});
}

}  // namespace

void bind_gru(nb::module_& module) {
  nb::enum_<Reset>(module, "Reset").value("before", Reset::before).value("after", Reset::after);
  nb::enum_<Activation>(module, "Activation")
      .value("tanh", Activation::tanh)
      .value("relu", Activation::relu);
  nb::enum_<Precision>(module, "Precision")
      .value("f32", Precision::f32)
      .value("bf16", Precision::bf16)
      .value("int8", Precision::int8);

  nb::enum_<Batch::Kind>(module, "BatchKind")
      .value("lengths", Batch::Kind::lengths)
      .value("offsets", Batch::Kind::offsets);

  nb::class_<Cell>(module, "Cell")
      .def(nb::init<Input, Input, std::optional<Input>, std::optional<Input>, Reset, Activation>(),
           "input_weights"_a, "recurrent_weights"_a, "bias"_a, "recurrent_bias"_a, "reset"_a,
           "activation"_a);

  nb::class_<Gru>(module, "Gru")
      .def("__init__", construct_gru, "layers"_a, "precision"_a, "isa"_a)
      .def("run", run, "x"_a, "kind"_a, "batch"_a, "y"_a, "initial_state"_a, "final_state"_a,
           "threads"_a)
      .def_prop_ro("input_size", &Gru::input_size)
      .def_prop_ro("output_size", &Gru::output_size)
      .def_prop_ro("state_size", &Gru::state_size)
      .def_prop_ro("isa", &Gru::isa);
}

}  // namespace raggedrnn::python
