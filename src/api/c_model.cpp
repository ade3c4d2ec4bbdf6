#include "api/c_model.h"

#include "api/loading.h"
#include "views/checks.h"

namespace raggedrnn::c_api {
namespace {

std::variant<Rnn, Program> either_kind(const detail::StoredModel& stored,
                                       const LoadOptions& options) {
  if (const auto* stack = std::get_if<detail::StoredStack>(&stored.kind)) {
    return detail::rnn_of(*stack, stored.metadata, options);
  }
  return detail::LoadedProgram::of(std::get<detail::StoredProgram>(stored.kind), stored.metadata,
                                   options);
}

}  // namespace
}  // namespace raggedrnn::c_api

raggedrnn_model::raggedrnn_model(const raggedrnn::detail::Body& body,
                                 const raggedrnn::LoadOptions& options)
    : kind(raggedrnn::c_api::either_kind(decode_body(body), options)) {
  const auto describe = [&](const auto& model) {
    sizes = {model.input_size(), model.output_size(), model.state_size()};
    sample_rate = model.sample_rate().value_or(0);
    metadata = &model.metadata();
  };
  std::visit(describe, kind);
  for (const auto& [key, value] : *metadata) keys.push_back(key.c_str());

  if (const auto* program = std::get_if<raggedrnn::Program>(&kind)) {
    delay = static_cast<std::size_t>(program->delay());
    for (int row = 0;
         const auto& own : {program->inputs(), program->outputs(), program->states()}) {
      for (const raggedrnn::FramePart& part : own) add_part(row, part.name.c_str(), part.shape);
      ++row;
    }
  } else {
    add_part(RAGGEDRNN_INPUTS, "x", {sizes.inputs});
    add_part(RAGGEDRNN_OUTPUTS, "y", {sizes.outputs});
    add_part(RAGGEDRNN_STATES, "state", {sizes.states});
  }
}

void raggedrnn_model::add_part(int row, const char* name, const raggedrnn::Dims& shape) {
  std::vector<raggedrnn_part>& own = parts[row];
  const std::size_t offset = own.empty() ? 0 : own.back().offset + own.back().size;
  const std::vector<std::size_t>& kept = shapes_.emplace_back(shape.begin(), shape.end());
  own.push_back({name, kept.size(), kept.data(), offset,
                 static_cast<std::size_t>(raggedrnn::detail::element_count(shape))});
}
