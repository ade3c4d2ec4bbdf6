#include "raggedrnn/stream.h"

#include <array>

#include "bindings.h"
#include "numpy.h"

namespace raggedrnn::python {
namespace {

class GuardedStream {
 public:
  GuardedStream(const Rnn& rnn, Index batch, int threads)
      : output_shape{batch, rnn.output_size()}, stream_(rnn, batch, {threads}) {}

  template <class Use>
  void use(Use use) {
    const Guard::Use in_use(guard_);
    use(stream_);
  }

  std::array<npy_intp, 2> output_shape;

 private:
  Stream stream_;
  Guard guard_;
};

inline void step_views(GuardedStream& self, const ConstView& x, const View& y, const Slots& slots) {
  self.use([&](Stream& stream) {
    const WithoutGil released;
    slots ? stream.step(x, y, *slots) : stream.step(x, y);
  });
}

void step(GuardedStream& self, const Input& x, const Output& y, const Slots& slots) {
  step_views(self, view_of(x), view_of(y), slots);
}

void process(GuardedStream& self, const Input& x, const Output& y, const Slots& slots) {
  self.use([&](Stream& stream) {
    const WithoutGil released;
    slots ? stream.process(view_of(x), view_of(y), *slots) : stream.process(view_of(x), view_of(y));
  });
}

/// The view of an f32 NumPy matrix that has these flags.
std::optional<View> f32_matrix(nb::handle object, int flags) {
  PyArrayObject* array = f32_array(object, flags);
  if (array == nullptr || PyArray_NDIM(array) != 2) return std::nullopt;
  const npy_intp* shape = PyArray_DIMS(array);
  const npy_intp* bytes = PyArray_STRIDES(array);
  constexpr Index kSize = sizeof(float);
  return View(static_cast<float*>(PyArray_DATA(array)), {shape[0], shape[1]},
              {bytes[0] / kSize, bytes[1] / kSize});
}

/// Steps and returns the output if the arguments are f32 NumPy matrices, and else returns None.
/// The general conversion of two arrays takes longer than a small model's whole step.
nb::object step_f32(GuardedStream& self, nb::handle x, nb::handle out, const Slots& slots) {
  const auto input = f32_matrix(x, NPY_ARRAY_ALIGNED);
  if (!input) return nb::none();
  std::array<npy_intp, 2> shape = self.output_shape;
  if (slots) shape[0] = static_cast<npy_intp>(slots->size());
  nb::object y =
      out.is_none() ? nb::steal(PyArray_SimpleNew(2, shape.data(), NPY_FLOAT)) : nb::borrow(out);
  if (!y.is_valid()) throw nb::python_error();
  const auto output = f32_matrix(y, NPY_ARRAY_BEHAVED);
  if (!output) return nb::none();
  step_views(self, *input, *output, slots);
  return y;
}

void get_state(GuardedStream& self, const Output& state) {
  self.use([&](Stream& stream) { stream.get_state(view_of(state)); });
}

void set_state(GuardedStream& self, const Input& state, std::optional<Index> slot) {
  self.use([&](Stream& stream) {
    slot ? stream.set_state(view_of(state), *slot) : stream.set_state(view_of(state));
  });
}

void reset(GuardedStream& self, std::optional<Index> slot) {
  self.use([&](Stream& stream) { slot ? stream.reset(*slot) : stream.reset(); });
}

}  // namespace

void bind_stream(nb::module_& module) {
  import_numpy();
  module.attr("MAX_SLOTS") = kMaxSlots;
  nb::class_<GuardedStream>(module, "Stream")
      .def(nb::init<const Rnn&, Index, int>(), "rnn"_a, "batch"_a, "threads"_a)
      .def("step", step, "x"_a, "y"_a, "slots"_a.none())
      .def("process", process, "x"_a, "y"_a, "slots"_a.none())
      .def(
          "step_f32",
          [](GuardedStream& self, nb::handle x, nb::handle out) {
            return step_f32(self, x, out, {});
          },
          "x"_a.none(), "out"_a.none())
      .def("step_slots_f32", step_f32, "x"_a.none(), "out"_a.none(), "slots"_a)
      .def("get_state", get_state, "state"_a)
      .def("set_state", set_state, "state"_a, "slot"_a)
      .def("reset", reset, "slot"_a);
}

}  // namespace raggedrnn::python
