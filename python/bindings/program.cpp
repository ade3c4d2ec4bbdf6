// Graphs, their plans, and runners that take dense f32 NumPy arrays.
#include <nanobind/stl/array.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <bit>
#include <memory>
#include <numeric>

#include "bindings.h"
#include "numpy.h"
#include "plan/runner.h"

namespace raggedrnn::python {
namespace {

namespace graph = detail::graph;
namespace plan = detail::plan;

using ElementArray = nb::ndarray<const graph::Element, nb::c_contig, nb::device::cpu>;
using FloatArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;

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

/// The shapes of a call's arrays are these axes, and then those of each part.
using Axes = std::vector<Index>;

/// Null unless the object is a dense f32 NumPy array of that shape.
const float* data_of(nb::handle object, const Axes& axes, const plan::Part& part) {
  PyArrayObject* array = f32_array(object, NPY_ARRAY_IN_ARRAY);
  if (array == nullptr || PyArray_NDIM(array) != std::ssize(axes) + std::ssize(part.shape))
    return nullptr;
  const npy_intp* shape = PyArray_DIMS(array);
  const bool fits = std::equal(axes.begin(), axes.end(), shape) &&
                    std::equal(part.shape.begin(), part.shape.end(), shape + axes.size());
  return fits ? static_cast<const float*>(PyArray_DATA(array)) : nullptr;
}

/// A new array, and its data.
std::pair<nb::object, float*> new_array(const Axes& axes, const plan::Part& part) {
  std::array<npy_intp, 2 + kMaxRank> shape;
  const auto rank =
      std::ranges::copy(part.shape, std::ranges::copy(axes, shape.begin()).out).out - shape.begin();
  const auto array = nb::steal(PyArray_SimpleNew(static_cast<int>(rank), shape.data(), NPY_FLOAT));
  if (!array.is_valid()) throw nb::python_error();
  return {array, static_cast<float*>(PyArray_DATA(reinterpret_cast<PyArrayObject*>(array.ptr())))};
}

/// A frame returns None, and does nothing, unless all its arrays are as data_of wants them.
class GuardedRunner {
 public:
  GuardedRunner(std::shared_ptr<const plan::Plan> plan, Index slots)
      : runner_(std::move(plan), slots) {
    for (const plan::Part& part : runner_.plan().inputs) input_names_.push_back(name_of(part));
    for (const plan::Part& part : runner_.plan().outputs) output_names_.push_back(name_of(part));
    if (slots > 1) step_axes.push_back(slots);
  }

  /// From a dict of exactly the inputs to one of the outputs. `axes` are those of the slots and of
  /// the frames, if there are any.
  std::optional<nb::dict> advance(nb::handle feed, const Axes& axes) {
    const Guard::Use use(guard_);
    const plan::Plan& plan = runner_.plan();
    if (!PyDict_CheckExact(feed.ptr()) || nb::len(feed) != plan.inputs.size()) return std::nullopt;
    from_.clear();
    to_.clear();
    const Held held(held_);
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      const nb::handle array = PyDict_GetItem(feed.ptr(), input_names_[i].ptr());
      from_.push_back(array.is_valid() ? data_of(array, axes, plan.inputs[i]) : nullptr);
      if (from_.back() == nullptr) return std::nullopt;
      held_.push_back(nb::borrow(array));
    }
    nb::dict outputs;
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const auto [array, data] = new_array(axes, plan.outputs[i]);
      outputs[output_names_[i]] = array;
      to_.push_back(data);
    }
    const Index rows = std::reduce(axes.begin(), axes.end(), Index{1}, std::multiplies{});
    const WithoutGil released;
    runner_.advance(from_, to_, rows / runner_.slots());
    return outputs;
  }

  std::optional<nb::dict> step(nb::handle feed) { return advance(feed, step_axes); }

  Axes step_axes;

  nb::list get_states() {
    const Guard::Use use(guard_);
    nb::list arrays;
    for (const plan::StatePart& state : runner_.plan().states) {
      const auto [array, to] = new_array({runner_.slots()}, state);
      arrays.append(array);
      for (Index slot = 0; slot < runner_.slots(); ++slot)
        runner_.get_state(slot, state, to + slot * state.size);
    }
    return arrays;
  }

  /// Each array has a row for each slot from `first` on. Python has checked them.
  void set_states(const std::vector<FloatArray>& arrays, Index first, Index count) {
    const Guard::Use use(guard_);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const plan::StatePart& state = runner_.plan().states[i];
      for (Index row = 0; row < count; ++row)
        runner_.set_state(first + row, state, arrays[i].data() + row * state.size);
    }
  }

  void reset(Index first, Index count) {
    const Guard::Use use(guard_);
    for (Index slot = first; slot < first + count; ++slot) runner_.reset(slot);
  }

  std::vector<double> profile(Index frames) {
    const Guard::Use use(guard_);
    const WithoutGil released;
    return runner_.profile(frames);
  }

 private:
  /// Keeps the inputs alive for a call, during which another thread could empty their dict.
  struct Held {
    explicit Held(std::vector<nb::object>& list) : objects(list) {}
    ~Held() { objects.clear(); }
    std::vector<nb::object>& objects;
  };

  static nb::str name_of(const plan::Part& part) {
    return nb::str(part.name.data(), part.name.size());
  }

  plan::Runner runner_;
  Guard guard_;
  std::vector<nb::str> input_names_;
  std::vector<nb::str> output_names_;
  std::vector<nb::object> held_;
  std::vector<const float*> from_;
  std::vector<float*> to_;
};

std::shared_ptr<plan::Plan> plan_of(const graph::Graph& graph, Precision precision,
                                    std::string_view isa) {
  const WithoutGil released;
  return std::make_shared<plan::Plan>(graph, precision, isa);
}

}  // namespace

void bind_program(nb::module_& module) {
  import_numpy();
  module.attr("MOST_VALUES") = graph::kMostValues;
  nb::exception<std::length_error>(module, "LimitError", PyExc_ValueError);  // NOLINT(bugprone-*)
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
           [](graph::Graph& self, std::string name, Axes shape, const ElementArray& elements) {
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

  nb::class_<plan::Plan>(module, "Plan")
      .def_static("of", plan_of)
      .def_prop_ro("isa", [](const plan::Plan& self) { return self.isa->name; })
      .def_ro("origins", &plan::Plan::origins)
      .def_ro("arena_floats", &plan::Plan::arena_floats);

  nb::class_<GuardedRunner>(module, "Runner")
      .def(nb::init<std::shared_ptr<const plan::Plan>, Index>())
      .def("advance", &GuardedRunner::advance)
      .def("step", &GuardedRunner::step, "feed"_a.none())
      .def_rw("step_axes", &GuardedRunner::step_axes)
      .def("get_states", &GuardedRunner::get_states)
      .def("set_states", &GuardedRunner::set_states)
      .def("reset", &GuardedRunner::reset)
      .def("profile", &GuardedRunner::profile);
}

}  // namespace raggedrnn::python
