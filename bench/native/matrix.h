// Arrays that start on a cache line, so that no library's time depends on the allocator's luck.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <istream>
#include <memory>
#include <new>

namespace bench {

using Index = std::int64_t;

/// A row-major matrix, initially zero. Its rows stay where they are when it is moved.
class Matrix {
 public:
  Matrix() = default;
  Matrix(Index rows, Index columns)
      : rows_(rows),
        columns_(columns),
        data_(static_cast<float*>(::operator new(bytes(), kAlignment))) {
    std::fill_n(data(), size(), 0.0F);
  }

  /// The caller checks the stream.
  static Matrix read(std::istream& file, Index rows, Index columns) {
    Matrix matrix(rows, columns);
    file.read(reinterpret_cast<char*>(matrix.data()), static_cast<std::streamsize>(matrix.bytes()));
    return matrix;
  }

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index size() const { return rows_ * columns_; }
  std::size_t bytes() const { return static_cast<std::size_t>(size()) * sizeof(float); }

  float* data() const { return data_.get(); }
  float* row(Index index) const { return data() + index * columns_; }

 private:
  static constexpr std::align_val_t kAlignment{64};

  struct Free {
    void operator()(float* data) const { ::operator delete(data, kAlignment); }
  };

  Index rows_ = 0;
  Index columns_ = 0;
  std::unique_ptr<float, Free> data_;
};

}  // namespace bench
