#include "raggedrnn/ops.h"

#include <vector>

#include "bindings.h"

namespace raggedrnn::python {
namespace {

void run_cast(const Input& x, const Output& out, std::string_view isa, int threads) {
  const WithoutGil released;
  cast(view_of(x), view_of(out), {isa, {threads}});
}

void run_layer_norm(const Input& x, const Output& out, const std::optional<Input>& scale,
                    const std::optional<Input>& bias, int axis, double epsilon,
                    const std::optional<Output>& mean, const std::optional<Output>& variance,
                    std::string_view isa, int threads) {
  const WithoutGil released;
  layer_norm(view_of(x), view_of(out),
             {view_of(scale),
              view_of(bias),
              axis,
              epsilon,
              view_of(mean),
              view_of(variance),
              isa,
              {threads}});
}

void run_add_n(const std::vector<Input>& xs, const Output& out, std::string_view isa, int threads) {
  std::vector<ConstView> views;
  views.reserve(xs.size());
  for (const Input& x : xs) views.push_back(view_of(x));
  const WithoutGil released;
  add_n(views, view_of(out), {isa, {threads}});
}

}  // namespace

void bind_ops(nb::module_& module) {
  module.def("cast", run_cast, "x"_a, "out"_a, "isa"_a, "threads"_a);
  module.def("layer_norm", run_layer_norm, "x"_a, "out"_a, "scale"_a, "bias"_a, "axis"_a,
             "epsilon"_a, "mean"_a, "variance"_a, "isa"_a, "threads"_a);
  module.def("add_n", run_add_n, "xs"_a, "out"_a, "isa"_a, "threads"_a);
}

}  // namespace raggedrnn::python
