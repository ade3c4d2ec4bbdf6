// Where a cell finds the values that belong to one block of a sweep's product.
#pragma once

#include "kernels/table.h"
#include "simd/bundle.h"
#include "simd/convert.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

constexpr int kBundleSize = 4;

/// The vectors of a bundle in memory, `step` floats apart.
template <int kSize, class Float>
struct Slice {
  Float* first;
  Index step;

  Bundle<kSize> get() const {
    return Bundle<kSize>::of([&](Index i) { return load(first + i * step); });
  }
  void set(Bundle<kSize> values) const {
    unrolled<kSize>([&](int i) { store(first + i * step, values[i]); });
  }
};

/// kSize vectors of units within a block: in consecutive rows if kDown, and else side by side.
template <int kSize, bool kDown>
struct Place {
  Index row;
  Index vector;

  template <class Float>
  Slice<kSize, Float> in(Float* array, Index row_stride, Index vector_stride = kLanes) const {
    return {array + row * row_stride + vector * vector_stride, kDown ? row_stride : vector_stride};
  }
};

/// Some rows and units of a sweep with kGates gates, whose strips have kStrip lanes. Each accessor
/// takes a Place within them.
template <int kGates, Index kStrip = kLanes>
class Block {
 public:
  Block(const Step& step, const Area& area, const float* sums)
      : rows_(area.rows),
        vectors_(area.strips / kGates),
        column_(area.first_strip / kGates * kStrip),
        units_(step.finishing->units - column_ < vectors_ * kStrip ? step.finishing->units - column_
                                                                   : vectors_ * kStrip),
        gate_stride_((step.finishing->units + kStrip - 1) & -kStrip),
        input_stride_(step.input_stride),
        state_stride_(step.state_stride),
        target_stride_(step.target_stride),
        sums_(sums),
        input_sums_(step.input_sums + area.first_row * input_stride_ + column_),
        state_(step.state + area.first_row * state_stride_ + column_),
        memory_(step.memory + area.first_row * state_stride_ + column_),
        unit_weights_(step.finishing->unit_weights),
        target_(step.target + area.first_row * target_stride_ + column_),
        output_{step.output.base, step.output.offsets + area.first_row, step.output.is_bf16} {}

  /// This sweep's product, for one of its own gates.
  auto sum(auto at, Index gate = 0) const {
    return at.in(sums_ + gate * kStrip, vectors_ * kGates * kStrip, kGates * kStrip).get();
  }

  /// x W + b, for one of the cell's gates.
  auto input(auto at, Index gate = 0) const {
    return at.in(input_sums_ + gate * gate_stride_, input_stride_);
  }

  /// Both, where this sweep has all of the cell's gates up to that one.
  auto total(auto at, Index gate = 0) const { return input(at, gate).get() + sum(at, gate); }

  bool has_weights() const { return unit_weights_ != nullptr; }

  /// From one block of the unit weights, which all rows share.
  auto weight(auto at, Index block) const {
    return at.in(unit_weights_ + block * gate_stride_ + column_, 0).get();
  }

  auto memory(auto at) const { return at.in(memory_, state_stride_); }

  /// The cell's output at the step before.
  auto h(auto at) const { return at.in(state_, state_stride_).get(); }

  auto target(auto at) const { return at.in(target_, target_stride_); }
  const Rows<void>& output() const { return output_; }

  /// Stores result_at(place) in the sweep's target, and in the output if there is one. The output
  /// is written a few rows at a time, so that its cache misses overlap the next rows' arithmetic.
  void compute(auto result_at) const {
    const auto visit = [&](auto at) { target(at).set(result_at(at)); };
    const auto compute_row = [&](Index row) {
      Index v = 0;
      for (; v + kBundleSize <= vectors_; v += kBundleSize) {
        visit(Place<kBundleSize, false>{row, v});
      }
      for (; v < vectors_; ++v) visit(Place<1, false>{row, v});
      write_output(row, 1);
    };
    if (rows_ == 1) return compute_row(0);  // Skips the set-up of the loops below.
    Index row = 0;
    for (; row + kBundleSize <= rows_; row += kBundleSize) {
      for (Index v = 0; v < vectors_; ++v) visit(Place<kBundleSize, true>{row, v});
      write_output(row, kBundleSize);
    }
    for (; row < rows_; ++row) compute_row(row);
  }

  /// Copies these rows of the target to the output, if there is one.
  void write_output(Index first_row, int count) const {
    if (output_.base == nullptr) return;
    if (output_.is_bf16) {
      write_as(static_cast<Bf16Bits*>(output_.base), first_row, count);
    } else {
      write_as(static_cast<float*>(output_.base), first_row, count);
    }
  }

 private:
  template <class T>
  void write_as(T* output, Index first_row, int count) const {
    for_each_vector(units_, [&](Index unit, Index remaining) {
      for (Index row = first_row; row < first_row + count; ++row) {
        store_up_to(output + column_ + output_.offsets[row] + unit,
                    load(target_ + row * target_stride_ + unit), remaining);
      }
    });
  }

  Index rows_;
  Index vectors_;
  Index column_;  ///< The first unit.
  Index units_;   ///< Without padding.
  Index gate_stride_;
  Index input_stride_;
  Index state_stride_;
  Index target_stride_;
  const float* sums_;
  float* input_sums_;
  float* state_;
  float* memory_;
  const float* unit_weights_;
  float* target_;
  Rows<void> output_;
};

}  // namespace
}  // namespace raggedrnn::kernels
