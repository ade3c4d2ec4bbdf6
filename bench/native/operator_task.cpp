#include "operator_task.h"

#include <fstream>
#include <stdexcept>

namespace bench {

OperatorTask::OperatorTask(const std::filesystem::path& directory, const Settings& settings) {
  Index inputs = 0;
  Index period = 0;  // The file holds this many rows of each input, and they repeat.
  std::ifstream shape(directory / "shape.txt");
  shape >> name_ >> inputs >> rows_ >> columns_ >> period >> calls_;

  const Type type = settings.is("precision", "bf16") ? Type::bf16 : Type::f32;
  const Type other_type = type == Type::f32 ? Type::bf16 : Type::f32;
  std::ifstream values(directory / "values.f32", std::ios::binary);
  scale_ = Matrix::read(values, 1, columns_);
  bias_ = Matrix::read(values, 1, columns_);
  while (std::ssize(inputs_) < inputs) {
    const Matrix block = Matrix::read(values, period, columns_);
    const Elements input = inputs_.emplace_back(allocate(type));
    for (Index row = 0; row < rows_; ++row) {
      (input + row * columns_).encode(block.row(row % period), columns_);
    }
  }
  if (!shape || !values) throw std::runtime_error("no whole problem in " + directory.string());
  output_ = allocate(name_ == "cast" ? other_type : type);
}

Matrix OperatorTask::take_output() {
  Matrix result(rows_, columns_);
  output_.take(result.data(), result.size());
  return result;
}

}  // namespace bench
