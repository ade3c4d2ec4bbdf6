#include "bindings.h"

namespace raggedrnn::python {

void bind_ops(nb::module_& /*module*/) {}

}  // namespace raggedrnn::python
