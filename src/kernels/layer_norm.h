// Layer normalization of dense rows.
//
// One pass sums d = x - pivot and its square, and gives
//
//   mean = pivot + E[d]      variance = E[d^2] - E[d]^2.
//
// The subtraction loses at most one bit while E[d]^2 <= variance. The first pivot is 0, and a row
// that fails this test is measured again around the mean just found. The float nearest to the true
// mean always passes, as no element is nearer; so a constant row ends with d = 0 exactly.
//
// A row whose squares leave the range of f32 is done in double, which holds them all.
#pragma once

#include "kernels/run_writer.h"
#include "kernels/table.h"

namespace raggedrnn::kernels {
namespace {

using namespace simd;

/// The mean is pivot + offset. The parts stay apart since one float could not resolve the spread.
struct Moments {
  float pivot;
  double offset;
  double variance;
  bool has_nan = false;  ///< Infinities and overflows make no sum of squares a NaN.
};

/// Lanes of sums of d and of d^2.
struct PowerSums {
  F32 first{};
  F32 second{};

  void add(F32 d) {
    first += d;
    second = fma(d, d, second);
  }
};

inline double sum_of_lanes(F32 values) {
  return fold_lanes(values, [](F32 a, F32 b) { return a + b; })[0];
}

/// Sums move to double after each block, so that their error does not grow with the width.
template <class T>
inline Moments moments_around(float pivot, const T* x, Index width, double inverse_width) {
  constexpr int kChains = 4;
  constexpr int kStep = kChains * kLanes;
  constexpr Index kBlock = Index{16} * kStep;
  double first = 0;
  double second = 0;
  for (Index i = 0; i < width;) {
    const Index end = width - i < kBlock ? width : i + kBlock;
    PowerSums sums[kChains];
    for (; i + kStep <= end; i += kStep) {
      prefetch_after(x + i, kStep);
#pragma GCC unroll 4
      for (Index n = 0; n < kChains; ++n) {
        sums[n].add(load_up_to(x + i + n * kLanes, kLanes) - pivot);
      }
    }
    for_each_vector(end - i, [&](Index k, Index remaining) {
      sums[0].add(keep_first(load_up_to(x + i + k, remaining) - pivot, remaining));
    });
    first += sum_of_lanes((sums[0].first + sums[1].first) + (sums[2].first + sums[3].first));
    second += sum_of_lanes((sums[0].second + sums[1].second) + (sums[2].second + sums[3].second));
    i = end;
  }
  const double offset = first * inverse_width;
  return {pivot, offset, second * inverse_width - offset * offset, __builtin_isnan(second) != 0};
}

/// How to turn a row into (x - pivot) * gain + shift, or `fits` is false if f32 cannot.
struct Normalizer {
  Moments moments;
  float gain;
  float shift;
  bool fits;
};

template <class T>
inline Normalizer normalizer_of(const T* x, Index width, double inverse_width, double epsilon) {
  constexpr int kMostPasses = 3;
  Moments moments = moments_around(0.0F, x, width, inverse_width);
  // All results are NaN then, and double would only take longer to say so.
  if (moments.has_nan) return {moments, __builtin_nanf(""), 0, true};
  for (int pass = 1; moments.offset * moments.offset > moments.variance; ++pass) {
    if (pass == kMostPasses) return {};
    const auto mean = static_cast<float>(moments.pivot + moments.offset);
    moments = moments_around(mean, x, width, inverse_width);
  }
  // Above the lower limit, squares that underflowed are negligible. A NaN fails both tests.
  const double spread = moments.variance + epsilon;
  if (!(spread > 0x1p-100 && spread < 0x1p126)) return {};
  const double gain = 1 / __builtin_sqrt(spread);
  return {moments, static_cast<float>(gain), static_cast<float>(-moments.offset * gain), true};
}

inline void store_moments(const NormRows& job, Index row, const Moments& moments) {
  if (job.mean != nullptr) {
    job.mean[row * job.mean_stride] = static_cast<float>(moments.pivot + moments.offset);
  }
  if (job.variance != nullptr) {
    job.variance[row * job.variance_stride] = static_cast<float>(moments.variance);
  }
}

inline double value_of(float element) { return element; }
inline double value_of(Bf16Bits element) { return as<float>(std::uint32_t{element} << 16); }

template <class T>
[[gnu::noinline]] Moments normalize_in_double(const NormRows& job, const T* x, T* y) {
  const auto width = static_cast<double>(job.width);
  const double pivot = __builtin_isfinite(value_of(x[0])) ? value_of(x[0]) : 0;
  double offset = 0;
  for (Index i = 0; i < job.width; ++i) offset += value_of(x[i]) - pivot;
  offset /= width;
  const auto deviation = [&](Index i) { return value_of(x[i]) - pivot - offset; };
  double variance = 0;
  for (Index i = 0; i < job.width; ++i) variance += deviation(i) * deviation(i);
  variance /= width;

  const double gain = 1 / __builtin_sqrt(variance + job.epsilon);
  for_each_vector(job.width, [&](Index i, Index remaining) {
    F32 values{};
    for (Index lane = 0; lane < remaining; ++lane) {
      double value = deviation(i + lane) * gain;
      if (job.scale != nullptr) value *= job.scale[i + lane];
      if (job.bias != nullptr) value += job.bias[i + lane];
      values[lane] = static_cast<float>(value);
    }
    store_up_to(y + i, values, remaining);
  });
  return {static_cast<float>(pivot), offset, variance};
}

template <bool kScale, bool kBias, class T>
inline void normalize(const NormRows& job, const Normalizer& by, const T* x, T* y) {
  const F32 pivot = splat(by.moments.pivot);
  const F32 gain = splat(by.gain);
  const F32 shift = splat(by.shift);
  const float* scale = job.scale;
  const float* bias = job.bias;
  const auto values_at = [&](Index i, Index remaining) {
    F32 values = fma(load_up_to(x + i, remaining) - pivot, gain, shift);
    if constexpr (kScale && kBias) {
      values = fma(values, load_up_to(scale + i, remaining), load_up_to(bias + i, remaining));
    } else if constexpr (kScale) {
      values *= load_up_to(scale + i, remaining);
    } else if constexpr (kBias) {
      values += load_up_to(bias + i, remaining);
    }
    return values;
  };
  const auto stretch_at = [&](Index i) {
    return stretch_of<T>([&](Index k) { return values_at(i + k, kLanes); });
  };
  write_run(y, job.width, job.uncached, stretch_at, values_at);
}

/// A few rows are measured before any is written, which overlaps their long chains of folds, root
/// and division.
template <bool kScale, bool kBias, class T>
[[gnu::flatten]] void normalize_rows(const NormRows& job) {
  constexpr Index kMostRows = 4;
  constexpr Index kWidestInCache = 1024;
  const Index group = job.width <= kWidestInCache ? kMostRows : 1;
  const double inverse_width = 1 / static_cast<double>(job.width);
  const auto x = [&](Index row) { return static_cast<const T*>(job.x) + row * job.x_stride; };
  const auto y = [&](Index row) { return static_cast<T*>(job.y) + row * job.y_stride; };

  for (Index first = 0; first < job.rows; first += group) {
    const Index end = job.rows - first < group ? job.rows : first + group;
    Normalizer normalizers[kMostRows];
    for (Index row = first; row < end; ++row) {
      normalizers[row - first] = normalizer_of(x(row), job.width, inverse_width, job.epsilon);
    }
    for (Index row = first; row < end; ++row) {
      if (const Normalizer& by = normalizers[row - first]; by.fits) {
        normalize<kScale, kBias>(job, by, x(row), y(row));
        store_moments(job, row, by.moments);
      } else {
        store_moments(job, row, normalize_in_double(job, x(row), y(row)));
      }
    }
  }
  if (job.uncached) end_uncached();
}

template <class T>
void layer_norm(const NormRows& job) noexcept {
  if (job.scale != nullptr && job.bias != nullptr) return normalize_rows<true, true, T>(job);
  if (job.scale != nullptr) return normalize_rows<true, false, T>(job);
  if (job.bias != nullptr) return normalize_rows<false, true, T>(job);
  normalize_rows<false, false, T>(job);
}

}  // namespace
}  // namespace raggedrnn::kernels
