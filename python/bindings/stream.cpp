#include "raggedrnn/stream.h"

#include <atomic>
#include <stdexcept>

#include "bindings.h"

namespace raggedrnn::python {
namespace {

/// Steps run without the GIL, so two Python threads could be in one stream at once.
class GuardedStream {
 public:
  GuardedStream(const Gru& gru, Index batch) : stream_(gru, batch) {}

  template <class Use>
  void use(Use use) {
    if (in_use_.test_and_set(std::memory_order_acquire)) {
      throw std::runtime_error("this stream is in use by another thread; give each its own");
    }
    const std::unique_ptr<std::atomic_flag, Clear> clear(&in_use_);
    use(stream_);
  }

 private:
  struct Clear {
    void operator()(std::atomic_flag* flag) const { flag->clear(std::memory_order_release); }
  };

  Stream stream_;
  std::atomic_flag in_use_;
};

void step(GuardedStream& self, const Input& x, const Output& y) {
  self.use([&](Stream& stream) {
    const nb::gil_scoped_release release;
    stream.step(view_of(x), view_of(y));
  });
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
  module.attr("MAX_SLOTS") = kMaxSlots;
  nb::class_<GuardedStream>(module, "Stream")
      .def(nb::init<const Gru&, Index>(), "gru"_a, "batch"_a)
      .def("step", step, "x"_a, "y"_a)
      .def("get_state", get_state, "state"_a)
      .def("set_state", set_state, "state"_a, "slot"_a)
      .def("reset", reset, "slot"_a);
}

}  // namespace raggedrnn::python
