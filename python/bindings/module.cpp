#include <exception>

#include "bindings.h"
#include "raggedrnn/runtime.h"
#include "views/errors.h"

NB_MODULE(_core, module) {
  using namespace raggedrnn;

  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const detail::TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    }
  });

  module.def("isas", isas);
  module.def("default_threads", default_threads);
  module.attr("MAX_THREADS") = kMaxThreads;
  python::bind_arrays(module);
  python::bind_gru(module);
  python::bind_ops(module);
  python::bind_paddle(module);
  python::bind_stream(module);
  python::bind_tagging(module);
}
