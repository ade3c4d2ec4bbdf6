#include "bindings.h"
#include "tagging/crf_decoder.h"

namespace raggedrnn::python {
namespace {

using detail::CrfDecoder;
using Features = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Tags = nb::ndarray<std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void construct_decoder(CrfDecoder* self, const Input& weights, const Input& bias,
                       const Input& start, const Input& end, const Input& transitions,
                       std::string_view isa) {
  new (self) CrfDecoder(
      {view_of(weights), view_of(bias), view_of(start), view_of(end), view_of(transitions)}, isa);
}

void decode(const CrfDecoder& decoder, const Features& features, const Indices& offsets,
            const Tags& out, int threads) {
  const ConstView view = view_of(Input(features));
  const WithoutGil released;
  decoder.decode(view, span_of(offsets), {out.data(), out.size()}, {threads});
}

}  // namespace

void bind_tagging(nb::module_& module) {
  nb::class_<CrfDecoder>(module, "CrfDecoder")
      .def("__init__", construct_decoder, "weights"_a, "bias"_a, "start"_a, "end"_a,
           "transitions"_a, "isa"_a)
      .def("decode", decode, "features"_a, "offsets"_a, "out"_a.noconvert(), "threads"_a);
}

}  // namespace raggedrnn::python
