#include "file/body.h"

#include <algorithm>
#include <string>
#include <utility>

namespace raggedrnn::detail {
namespace {

enum class ModelKind : std::uint8_t { stack, program };

/// What version 2 and later have before the model.
void write_preface(FieldWriter& file, const Metadata& metadata, ModelKind kind) {
  file(static_cast<Word>(metadata.size()));
  for (const auto& [key, value] : metadata) file(key, value);
  file(kind);
}

ModelKind read_preface(FieldReader& file, Metadata& metadata) {
  for (Word left = file.word("a count"); left > 0; --left) {
    std::string key;
    std::string value;
    file(key, value);
    if (!metadata.emplace(key, std::move(value)).second)
      malformed("it has the key ", key, " twice");
  }
  return static_cast<ModelKind>(file.word("a kind of model", 1));
}

}  // namespace

Body encode_body(const std::vector<RnnLayer>& layers, const RnnOptions& options) {
  FieldWriter file;
  const Metadata metadata = options.metadata != nullptr ? *options.metadata : Metadata();
  const auto is_int16 = [](const RnnLayer& layer) {
    return layer.input_precision == Precision::int16 ||
           layer.recurrent_precision == Precision::int16;
  };
  const bool holds_int16 =
      options.precision == Precision::int16 || std::ranges::any_of(layers, is_int16);
  const Word version = holds_int16 ? 3 : metadata.empty() ? 1 : 2;
  if (version > 1) write_preface(file, metadata, ModelKind::stack);
  file(options, layers);
  return {version, std::move(file.bytes)};
}

Body encode_body(const StoredProgram& program, const Metadata& metadata) {
  FieldWriter file;
  write_preface(file, metadata, ModelKind::program);
  write_program(file, program);
  const auto is_int16 = [](const graph::Operation& operation) {
    const auto* recurrence = std::get_if<graph::Recurrence>(&operation.kind);
    return recurrence != nullptr && recurrence->precision == Precision::int16;
  };
  const bool holds_int16 = program.precision == Precision::int16 ||
                           std::ranges::any_of(program.graph->operations(), is_int16);
  return {holds_int16 ? 3U : 2U, std::move(file.bytes)};
}

StoredModel decode_body(const Body& body) {
  const auto arrays = std::make_shared<StoredArrays>();
  FieldReader file(body.bytes, *arrays);
  StoredModel model;
  if (body.version >= 2 && read_preface(file, model.metadata) == ModelKind::program) {
    model.kind = read_program(file, arrays);
  } else {
    auto& stack = model.kind.emplace<StoredStack>(StoredStack{arrays});
    file(stack.options);
    stack.layers.resize(file.word("a count of layers", kMaxLayers));
    for (RnnLayer& layer : stack.layers) file(layer);
  }
  file.finish();
  return model;
}

}  // namespace raggedrnn::detail
