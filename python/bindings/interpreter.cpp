// Living inside an interpreter: its exit, its signals, and its floating-point mode.
#include <atomic>
#include <chrono>
#include <thread>

#include "bindings.h"
#include "platform/float_mode.h"
#include "platform/process.h"
#include "threads/interruption.h"

namespace raggedrnn::python {
namespace {

/// Python runs signal handlers on this thread alone.
constinit std::atomic<unsigned long> main_thread{0};

/// An exception that a handler raises stays set, and reaches the caller when the call has stopped.
bool signal_handler_raised() noexcept {
  if (PyThread_get_thread_ident() != main_thread) return false;
  const nb::gil_scoped_acquire gil;
  return PyErr_CheckSignals() != 0;
}

/// A context manager, within which NumPy rounds to nearest too.
struct NearestRounding {
  std::optional<detail::PlainArithmetic> mode;
};

}  // namespace

WithoutGil::~WithoutGil() {
  try {
    PyEval_RestoreThread(thread_);
  } catch (...) {
    // An exiting Python before 3.14 ends a daemon thread by unwinding its stack, which would abort
    // the process here. So the thread waits for the end instead, as it does from 3.14 on.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void bind_interpreter(nb::module_& module) {
  // Objects that are alive at exit, such as a global model, are no fault.
  nb::set_leak_warnings(false);

  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  detail::after_fork([] { main_thread = PyThread_get_thread_ident(); });
  detail::set_interruption_check(signal_handler_raised);
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const detail::Interrupted&) {
      return;  // The handler's exception is set already.
    }
  });

  nb::class_<NearestRounding>(module, "NearestRounding")
      .def(nb::init<>())
      .def("__enter__", [](NearestRounding& self) { self.mode.emplace(); })
      .def(
          "__exit__", [](NearestRounding& self, const nb::args&) { self.mode.reset(); },
          nb::sig("def __exit__(self, *args: object) -> None"));
}

}  // namespace raggedrnn::python
