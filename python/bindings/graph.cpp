// The graphs that a front end builds.
#include "graph/graph.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>

#include <bit>
#include <memory>

#include "bindings.h"
#include "views/errors.h"

namespace raggedrnn::python {
namespace {

namespace graph = detail::graph;

using ElementArray = nb::ndarray<const graph::Element, nb::c_contig, nb::device::cpu>;

graph::Elements elements_of(const ElementArray& array) {
  return {array.data(), array.data() + array.size()};
}

/// A method of Graph that adds the operation that `make` gives for its other arguments.
template <class... Arguments, class Kind>
auto adding(Kind (*make)(Arguments...)) {
  return [make](graph::Graph& self, const std::vector<ElementArray>& arrays, int origin,
                Arguments... arguments) {
    std::vector<graph::Elements> operands;
    operands.reserve(arrays.size());
    for (const ElementArray& array : arrays) operands.push_back(elements_of(array));
    return self.add(make(arguments...), std::move(operands), origin);
  };
}

graph::Map map_of(std::string_view function) { return {&graph::function_named(function)}; }
graph::Reduce reduce_of(graph::Reduction reduction, Index width) { return {reduction, width}; }
graph::Product product_of(Index rows, Index groups, Index depth, Index width) {
  return {rows, groups, depth, width};
}

graph::Convolution convolution_of(Index batch, Index groups, Index channels, Index width,
                                  std::array<Index, 6> down, std::array<Index, 6> across) {
  return {batch,
          groups,
          channels,
          width,
          std::bit_cast<graph::Window>(down),
          std::bit_cast<graph::Window>(across)};
}

graph::Recurrence recurrence_of(const OwnedCell& cell, Index steps, Index batch,
                                std::optional<Precision> precision) {
  return {cell.cell, std::make_shared<OwnedCell>(cell), steps, batch, precision};
}

}  // namespace

void bind_graph(nb::module_& module) {
  module.attr("MOST_VALUES") = graph::kMostValues;
  nb::exception<detail::LimitError>(module, "LimitError", PyExc_ValueError);  // NOLINT(bugprone-*)
  nb::enum_<graph::Reduction>(module, "Reduction")
      .value("sum", graph::Reduction::sum)
      .value("mean", graph::Reduction::mean)
      .value("maximum", graph::Reduction::maximum);

  nb::class_<graph::Graph>(module, "Graph")
      .def(nb::init<>())
      .def("add_constants",
           [](graph::Graph& self, const FloatArray& values) {
             return self.add_constants({values.data(), values.size()});
           })
      .def("add_input", &graph::Graph::add_input)
      .def("add_output",
           [](graph::Graph& self, std::string name, std::vector<Index> shape,
              const ElementArray& elements) {
             self.add_output(std::move(name), std::move(shape), elements_of(elements));
           })
      .def("add_state", [](graph::Graph& self, std::size_t input,
                           std::size_t output) { self.add_state({input, output}); })
      .def("without_states", &graph::Graph::without_states)
      .def("add_map", adding(map_of))
      .def("add_reduce", adding(reduce_of))
      .def("add_product", adding(product_of))
      .def("add_convolution", adding(convolution_of))
      .def("add_recurrence", adding(recurrence_of), "operands"_a, "origin"_a, "cell"_a, "steps"_a,
           "batch"_a, "precision"_a.none());
}

}  // namespace raggedrnn::python
