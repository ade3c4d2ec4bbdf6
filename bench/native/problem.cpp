#include "problem.h"

#include <fstream>
#include <stdexcept>
#include <utility>

namespace bench {

Problem Problem::load(const std::filesystem::path& directory) {
  Problem problem;
  std::ifstream shape(directory / "shape.txt");
  int kind = 0;
  shape >> problem.layers >> problem.directions >> problem.input_size >> problem.hidden_size >>
      kind >> problem.streaming;
  problem.kind = static_cast<Kind>(kind);
  Index rows = 0;
  for (Index length = 0; shape >> length; rows += length) {
    problem.sequences.push_back({rows, length});
  }

  std::ifstream values(directory / "values.f32", std::ios::binary);
  problem.input = Matrix::read(values, rows, problem.input_size);
  const Index hidden = problem.hidden_size;
  const Index columns = problem.gates() * hidden;
  const Index biases = problem.kind == Kind::reset_after ? 4 : problem.gates();
  for (Index layer = 0; layer < problem.layers; ++layer) {
    for (Index direction = 0; direction < problem.directions; ++direction) {
      problem.cells.push_back({Matrix::read(values, problem.input_size_of(layer), columns),
                               Matrix::read(values, hidden, columns),
                               Matrix::read(values, biases, hidden)});
    }
  }
  if (rows == 0 || !values) throw std::runtime_error("no whole problem in " + directory.string());
  return problem;
}

Sequences longest_first(Sequences sequences) {
  std::ranges::sort(sequences, {},
                    [](const Sequence& s) { return std::pair(-s.length, s.first_row); });
  return sequences;
}

std::vector<Sequences> sorted_buckets(const Sequences& sequences, Index size) {
  std::vector<Sequences> buckets;
  for (const Sequence& sequence : longest_first(sequences)) {
    if (buckets.empty() || std::ssize(buckets.back()) == size) buckets.emplace_back();
    buckets.back().push_back(sequence);
  }
  return buckets;
}

}  // namespace bench
