// A program in an .rrnn file. See docs/format.md.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "file/fields.h"
#include "graph/graph.h"

namespace raggedrnn::detail {

/// NumPy's names. Files store the position.
inline constexpr auto kFixedTypes = std::to_array<std::string_view>(
    {"bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"});

/// An input of the original model that became a constant.
struct FixedInput {
  Word place;  ///< Among all that model's inputs.
  std::string name;
  Word type;
  std::vector<Word> shape;
  std::vector<std::int64_t> values;
};

void fields(auto& file, FixedInput& input) {
  file(input.place, input.name, input.type, input.shape, input.values);
}

struct StoredProgram {
  std::shared_ptr<const graph::Graph> graph;
  Precision precision = Precision::f32;
  std::optional<double> sample_rate{};
  Word delay = 0;

  // These change no result. They let Python present it as the model that it came from.

  bool forgets = false;  ///< It seems to have states, and carries none.
  std::vector<FixedInput> fixed{};
  std::vector<Word> truths{};          ///< The outputs that are booleans.
  std::vector<std::string> origins{};  ///< The name of each operation's `origin`.
};

void write_program(FieldWriter& file, const StoredProgram& program);

/// `arrays` are the reader's, which the graph's cells will keep alive.
StoredProgram read_program(FieldReader& file, const std::shared_ptr<const StoredArrays>& arrays);

}  // namespace raggedrnn::detail
