// Plans, and runners that take dense f32 NumPy arrays.
#include <nanobind/stl/shared_ptr.h>

#include <array>
#include <memory>

#include "bindings.h"
#include "numpy.h"
#include "plan/runner.h"
#include "views/slots.h"

namespace raggedrnn::python {
namespace {

namespace plan = detail::plan;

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
  GuardedRunner(std::shared_ptr<const plan::Plan> plan, Index slots, int threads)
      : runner_(std::move(plan), slots, {threads}), checker_(slots) {
    for (const plan::Part& part : runner_.plan().inputs) input_names_.push_back(name_of(part));
    for (const plan::Part& part : runner_.plan().outputs) output_names_.push_back(name_of(part));
    if (slots > 1) step_axes.push_back(slots);
  }

  /// From a dict of exactly the inputs to one of the outputs. `axes` are those of the slots and of
  /// the frames, if there are any.
  std::optional<nb::dict> advance(nb::handle feed, const Axes& axes, Index frames,
                                  const Slots& slots) {
    const Guard::Use use(guard_);
    const plan::Plan& plan = runner_.plan();
    if (slots) checker_.check(*slots);
    if (!PyDict_CheckExact(feed.ptr()) || nb::len(feed) != plan.inputs.size()) return std::nullopt;
    from_.clear();
    to_.clear();
    const Held held(held_);
    for (std::size_t i = 0; i < plan.inputs.size(); ++i) {
      const nb::handle array = PyDict_GetItem(feed.ptr(), input_names_[i].ptr());
      const float* data = array.is_valid() ? data_of(array, axes, plan.inputs[i]) : nullptr;
      if (data == nullptr) return std::nullopt;
      from_.push_back({{data, DataType::f32}, detail::RowMap::ragged(plan.inputs[i].size)});
      held_.push_back(nb::borrow(array));
    }
    nb::dict outputs;
    for (std::size_t i = 0; i < plan.outputs.size(); ++i) {
      const auto [array, data] = new_array(axes, plan.outputs[i]);
      outputs[output_names_[i]] = array;
      to_.push_back({{data, DataType::f32}, detail::RowMap::ragged(plan.outputs[i].size)});
    }
    const WithoutGil released;
    runner_.advance({from_, to_}, slots ? slots->data() : nullptr,
                    slots ? std::ssize(*slots) : runner_.slots(), frames);
    return outputs;
  }

  std::optional<nb::dict> step(nb::handle feed) { return advance(feed, step_axes, 1, {}); }

  Axes step_axes;

  nb::list get_states() {
    const Guard::Use use(guard_);
    nb::list arrays;
    for (const plan::StatePart& state : runner_.plan().states) {
      const auto [array, to] = new_array({runner_.slots()}, state);
      arrays.append(array);
      for (Index slot = 0; slot < runner_.slots(); ++slot)
        plan::write_state(state, runner_.states(slot), {to + slot * state.size, DataType::f32});
    }
    return arrays;
  }

  /// Each array has a row for each slot from `first` on. Python has checked them.
  void set_states(const std::vector<FloatArray>& arrays, Index first, Index count) {
    const Guard::Use use(guard_);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const plan::StatePart& state = runner_.plan().states[i];
      for (Index row = 0; row < count; ++row)
        plan::read_state(state, {arrays[i].data() + row * state.size, DataType::f32},
                         runner_.states(first + row));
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
  detail::SlotChecker checker_;
  Guard guard_;
  std::vector<nb::str> input_names_;
  std::vector<nb::str> output_names_;
  std::vector<nb::object> held_;
  std::vector<plan::Frames<const void>> from_;
  std::vector<plan::Frames<void>> to_;
};

std::shared_ptr<plan::Plan> plan_of(const detail::graph::Graph& graph, Precision precision,
                                    std::string_view isa) {
  const WithoutGil released;
  return std::make_shared<plan::Plan>(graph, precision, isa);
}

}  // namespace

void bind_program(nb::module_& module) {
  import_numpy();
  nb::class_<plan::Plan>(module, "Plan")
      .def_static("of", plan_of)
      .def_prop_ro("isa", [](const plan::Plan& self) { return self.isa->name; })
      .def_ro("origins", &plan::Plan::origins)
      .def_ro("state_floats", &plan::Plan::state_floats)
      .def_ro("cohort_slots", &plan::Plan::cohort_slots)
      .def_ro("arena_floats", &plan::Plan::arena_floats);

  nb::class_<GuardedRunner>(module, "Runner")
      .def(nb::init<std::shared_ptr<const plan::Plan>, Index, int>())
      .def("advance", &GuardedRunner::advance, "feed"_a.none(), "axes"_a, "frames"_a,
           "slots"_a.none())
      .def("step", &GuardedRunner::step, "feed"_a.none())
      .def_rw("step_axes", &GuardedRunner::step_axes)
      .def("get_states", &GuardedRunner::get_states)
      .def("set_states", &GuardedRunner::set_states)
      .def("reset", &GuardedRunner::reset)
      .def("profile", &GuardedRunner::profile);
}

}  // namespace raggedrnn::python
