#include <nanobind/stl/pair.h>

#include "bindings.h"
#include "tagging/crf_decoder.h"
#include "tagging/lexicon.h"

namespace raggedrnn::python {
namespace {

using detail::CrfDecoder;
using Features = nb::ndarray<const float, nb::ndim<2>, nb::c_contig, nb::device::cpu>;
using Tags = nb::ndarray<std::int32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Leads = nb::ndarray<float, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void construct_decoder(CrfDecoder* self, const Input& weights, const Input& bias,
                       const Input& start, const Input& end, const Input& transitions,
                       std::string_view isa) {
  new (self) CrfDecoder(
      {view_of(weights), view_of(bias), view_of(start), view_of(end), view_of(transitions)}, isa);
}

void decode(const CrfDecoder& decoder, const Features& features, const Indices& offsets,
            const Tags& out, const Leads& leads, int threads) {
  const ConstView view = view_of(Input(features));
  const WithoutGil released;
  decoder.decode(view, span_of(offsets), {out.data(), out.size()}, {leads.data(), leads.size()},
                 {threads});
}

using CodePoints = nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using Flags = nb::ndarray<bool, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using JoinedTexts = std::pair<CodePoints, Indices>;

detail::Texts texts_of(const JoinedTexts& texts) {
  return {{reinterpret_cast<const char32_t*>(texts.first.data()), texts.first.size()},
          span_of(texts.second)};
}

void construct_tokenizer(detail::Tokenizer* self, const JoinedTexts& phrases, double total,
                         const JoinedTexts& words, const Tags& rows) {
  new (self)
      detail::Tokenizer(texts_of(phrases), total, texts_of(words), {rows.data(), rows.size()});
}

void join_tokens(const detail::Tokenizer& tokenizer, const JoinedTexts& sentences,
                 const Tags& rows) {
  const WithoutGil released;
  tokenizer.join(texts_of(sentences), {rows.data(), rows.size()});
}

// These two keep the GIL, so that one thread may add phrases while others tag.

using Pieces = std::vector<std::pair<Index, std::int32_t>>;

void add_phrases(detail::Customization& self, const JoinedTexts& phrases,
                 const std::vector<Pieces>& entries) {
  for (Index n = 0; const Pieces& entry : entries) {
    std::vector<detail::Customization::Piece> pieces;
    for (const auto& [end, label] : entry) pieces.push_back({end, label});
    self.add(texts_of(phrases)[n++], std::move(pieces));
  }
}

void apply_phrases(const detail::Customization& self, const JoinedTexts& sentences,
                   const Tags& labels, const Flags& begins) {
  self.apply(texts_of(sentences), {labels.data(), labels.size()}, {begins.data(), begins.size()});
}

}  // namespace

void bind_tagging(nb::module_& module) {
  nb::class_<detail::Tokenizer>(module, "Tokenizer")
      .def("__init__", construct_tokenizer, "phrases"_a, "total"_a, "words"_a, "rows"_a)
      .def("join", join_tokens, "sentences"_a, "rows"_a.noconvert());
  nb::class_<detail::Customization>(module, "Customization")
      .def(nb::init<>())
      .def("add", add_phrases, "phrases"_a, "entries"_a)
      .def("apply", apply_phrases, "sentences"_a, "labels"_a.noconvert(), "begins"_a.noconvert());
  nb::class_<CrfDecoder>(module, "CrfDecoder")
      .def("__init__", construct_decoder, "weights"_a, "bias"_a, "start"_a, "end"_a,
           "transitions"_a, "isa"_a)
      .def("decode", decode, "features"_a, "offsets"_a, "out"_a.noconvert(), "leads"_a.noconvert(),
           "threads"_a);
}

}  // namespace raggedrnn::python
