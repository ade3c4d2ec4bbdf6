#include "raggedrnn/paddle.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "paddle/weights.h"

namespace raggedrnn::python {
namespace {

using namespace paddle;

template <class T>
using Vector = nb::ndarray<T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// GruWeights that keep their arrays alive.
struct Weights {
  Input weight_x;
  Input weight_h;
  std::optional<Input> bias;
  std::vector<float> scale_weights;

  GruWeights views() const {
    return {view_of(weight_x), view_of(weight_h), view_of(bias), scale_weights};
  }
};

void construct_mode(Mode* self, Precision data_type, bool force_fp32_output, float scale,
                    float shift) {
  new (self) Mode{data_type, force_fp32_output, {scale, shift}};
}

void construct_fusion(FusionGru* self, const Weights& weights, bool is_reverse, bool origin_mode,
                      Activation activation, const Mode& mode, std::string_view isa) {
  const WithoutGil released;
  new (self) FusionGru(weights.views(), {is_reverse, origin_mode, activation, mode, isa});
}

void run_fusion(const FusionGru& op, const Input& x, const Indices& offsets, const Output& hidden,
                const std::optional<Input>& h0, int threads) {
  const WithoutGil released;
  op.run(view_of(x), span_of(offsets), view_of(hidden), view_of(h0), {threads});
}

void construct_multi(MultiGru* self, const std::vector<Weights>& weights, bool origin_mode,
                     const Mode& mode, std::string_view isa) {
  std::vector<GruWeights> views;
  views.reserve(weights.size());
  for (const Weights& each : weights) views.push_back(each.views());
  const WithoutGil released;
  new (self) MultiGru(views, {origin_mode, mode, isa});
}

void run_multi(const MultiGru& op, const Input& x, const Indices& offsets, const Output& hidden,
               int threads) {
  const WithoutGil released;
  op.run(view_of(x), span_of(offsets), view_of(hidden), {threads});
}

/// W, U and b in the layout of GruCell, each flattened.
auto plain_weights(const Weights& weights, bool origin_mode) {
  const auto to_numpy = [](std::vector<float>& values) {
    return nb::ndarray<nb::numpy, float>(values.data(), {values.size()}).cast();  // A copy.
  };
  auto [w, u] = detail::read_paddle_matrices(weights.views(), "", origin_mode, Precision::f32);
  return std::tuple(to_numpy(w.values), to_numpy(u.values), to_numpy(w.bias));
}

void bind_quantization(nb::module_& module) {
  module.def("weight_scales", [](const Input& weight_x, const Input& weight_h) {
    return weight_scales(view_of(weight_x), view_of(weight_h));
  });
  module.def("calibrate", [](const Vector<const float>& samples) {
    const Quantization grid = calibrate({samples.data(), samples.size()});
    return std::pair(grid.scale, grid.shift);
  });
  module.def("quantize", [](const Vector<const float>& values, float scale, float shift,
                            const Vector<std::uint8_t>& codes) {
    const WithoutGil released;
    quantize({values.data(), values.size()}, {scale, shift}, {codes.data(), codes.size()});
  });
  module.def("dequantize", [](const Vector<const std::uint8_t>& codes, float scale, float shift,
                              const Vector<float>& values) {
    const WithoutGil released;
    dequantize({codes.data(), codes.size()}, {scale, shift}, {values.data(), values.size()});
  });
}

}  // namespace

void bind_paddle(nb::module_& module) {
  nb::class_<Weights>(module, "PaddleWeights")
      .def(nb::init<Input, Input, std::optional<Input>, std::vector<float>>(), "weight_x"_a,
           "weight_h"_a, "bias"_a, "scale_weights"_a);
  nb::class_<Mode>(module, "PaddleMode")
      .def("__init__", construct_mode, "data_type"_a, "force_fp32_output"_a, "scale"_a, "shift"_a);
  nb::class_<FusionGru>(module, "FusionGru")
      .def("__init__", construct_fusion, "weights"_a, "is_reverse"_a, "origin_mode"_a,
           "activation"_a, "mode"_a, "isa"_a)
      .def("run", run_fusion, "x"_a, "offsets"_a, "hidden"_a, "h0"_a, "threads"_a)
      .def_prop_ro("output_size", &FusionGru::output_size);
  nb::class_<MultiGru>(module, "MultiGru")
      .def("__init__", construct_multi, "weights"_a, "origin_mode"_a, "mode"_a, "isa"_a)
      .def("run", run_multi, "x"_a, "offsets"_a, "hidden"_a, "threads"_a)
      .def_prop_ro("output_size", &MultiGru::output_size);
  module.def("plain_weights", plain_weights, "weights"_a, "origin_mode"_a);
  bind_quantization(module);
}

}  // namespace raggedrnn::python
