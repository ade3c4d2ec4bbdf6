#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <exception>

#include "bindings.h"
#include "platform/isa.h"
#include "raggedrnn/c_api.h"
#include "raggedrnn/rnn.h"
#include "raggedrnn/runtime.h"
#include "views/errors.h"

namespace {

using raggedrnn::detail::find_isa;

/// The default ISA, and for each part of its table the ISA that the kernels were compiled for.
std::pair<std::string_view, std::map<std::string_view, std::string_view>> default_kernels() {
  const auto& isa = find_isa({});
  const auto& chosen = isa.table;
  std::map<std::string_view, std::string_view> providers;
  for (const std::string_view name : raggedrnn::isas()) {  // A base comes after its extensions.
    const auto& table = find_isa(name).table;
    if (table.f32 == chosen.f32) providers["f32"] = name;
    if (table.bf16 == chosen.bf16) providers["bf16"] = name;
    if (table.int8 == chosen.int8) providers["int8"] = name;
    if (table.int16 == chosen.int16) providers["int16"] = name;
    if (table.vector == chosen.vector) providers["vector"] = name;
  }
  return {isa.name, providers};
}

}  // namespace

NB_MODULE(_core, module) {
  using namespace raggedrnn;

  nanobind::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const detail::TypeError& error) {
      PyErr_SetString(PyExc_TypeError, error.what());
    }
  });

  module.attr("__version__") = raggedrnn_version();
  module.def("isas", isas);
  module.def("default_kernels", default_kernels);
  module.def("default_threads", default_threads);
  module.attr("MAX_THREADS") = kMaxThreads;
  module.attr("MAX_LAYERS") = kMaxLayers;
  module.attr("MAX_WIDTH") = kMaxWidth;
  module.attr("MAX_RANK") = kMaxRank;
  python::bind_arrays(module);
  python::bind_rnn(module);
  python::bind_graph(module);
  python::bind_file(module);
  python::bind_interpreter(module);
  python::bind_ops(module);
  python::bind_paddle(module);
  python::bind_program(module);
  python::bind_stream(module);
  python::bind_tagging(module);
  python::bind_torch(module);
}
