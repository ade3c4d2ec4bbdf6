#include "matrix/arithmetic.h"

#include <algorithm>

#include "kernels/tuning.h"
#include "views/errors.h"

namespace raggedrnn::detail {
namespace {

const kernels::ProductKernels* kernels_for(Precision precision, const kernels::Table& table,
                                           bool full_codes) {
  check_precision(precision);
  if (precision == Precision::int8) return full_codes ? table.fine_int8 : table.int8;
  if (precision == Precision::int16) return table.int16;
  return precision == Precision::bf16 ? table.bf16 : table.f32;
}

int rows_to_widen(Index f32_bytes) {
  if (f32_bytes <= tuning::kBytesWellWithinL1) return 1;
  return f32_bytes <= tuning::kBytesWithinLargestL2 ? tuning::kRowsToWidenInL2
                                                    : tuning::kRowsToWidenBeyondL2;
}

constexpr std::string_view kExpected = "precision: expected f32, bf16, int8 or int16, got ";

}  // namespace

Precision precision_named(std::string_view name) {
  const auto number = std::ranges::find(kPrecisionNames, name) - kPrecisionNames.begin();
  if (number == std::ssize(kPrecisionNames)) fail(kExpected, "'", name, "'");
  return static_cast<Precision>(number);
}

void check_precision(Precision precision) {
  if (precision > Precision::int16) fail(kExpected, static_cast<int>(precision));
}

Arithmetic Arithmetic::of_paddle(Precision precision, kernels::Grid grid) {
  if (precision > Precision::int8) {
    fail("data_type: expected f32, bf16 or int8, as Paddle has, got ", static_cast<int>(precision));
  }
  Arithmetic arithmetic(precision);
  arithmetic.rounds_state_ = precision != Precision::f32;
  if (precision == Precision::int8) arithmetic.grid_ = grid;
  return arithmetic;
}

/// Where the rows are this short, converting them and their sums takes longer than the cheaper
/// multiplications save. These sizes change results, and docs/precision.md states them.
Precision Arithmetic::precision_for(Index rows, Index columns,
                                    const kernels::Table& table) const noexcept {
  constexpr Index kMostF32Rows = 4;
  constexpr Index kMostF32Weights = 768;
  const bool is_small = rows <= kMostF32Rows || rows * columns <= kMostF32Weights;
  if (precision_ == Precision::int16 && table.int16->is_slow) return Precision::f32;
  return is_small && !rounds_state_ ? Precision::f32 : precision_;
}

/// One sequence through a smaller cell waits for each step, and finding the state's codes would
/// make that a quarter to a half longer than in f32.
Precision Arithmetic::precision_for_state(Index rows, Index columns,
                                          const kernels::Table& table) const noexcept {
  constexpr Index kMostF32Units = 32;
  constexpr Index kMostGates = 4;
  const bool has_codes = precision_ == Precision::int8 || precision_ == Precision::int16;
  const bool is_small = rows <= kMostF32Units && columns <= kMostGates * kMostF32Units;
  return has_codes && is_small && !rounds_state_ ? Precision::f32
                                                 : precision_for(rows, columns, table);
}

MatrixFormat Arithmetic::format_for(const PlainMatrix& matrix, StripOrder order,
                                    Precision precision, const kernels::Table& table,
                                    bool full_codes) const {
  const bool has_codes = !matrix.code_scales.empty();
  MatrixFormat format{has_codes ? table.any_int8 : kernels_for(precision, table, full_codes), order,
                      grid_};
  if (format.kernels->emulated) {
    const Index rows = round_up(matrix.rows, format.kernels->group);
    format.widened = table.f32;
    format.widened_from_rows =
        rows_to_widen(MatrixFormat{table.f32, order}.bytes(rows, matrix.columns));
  }
  return format;
}

void Arithmetic::read(const kernels::Table& table, ConstStrided from, Index count,
                      float* to) const noexcept {
  if (from.type == DataType::u8) return read_codes(*table.any_int8, grid_, from, count, to);
  read_floats(*table.vector, from, count, to);
}

void Arithmetic::write(const kernels::Table& table, const float* from, Index count,
                       Strided to) const noexcept {
  if (to.type == DataType::u8) return write_codes(*table.any_int8, grid_, from, count, to);
  write_floats(*table.vector, from, count, to);
}

}  // namespace raggedrnn::detail
