#include <cmath>
#include <optional>
#include <span>
#include <string_view>

#include "ops/context.h"
#include "platform/memory.h"
#include "raggedrnn/ops.h"
#include "views/checks.h"
#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

using namespace detail;

void check_parameter(std::string_view name, const ConstView& view, const Dims& normalized,
                     const ConstView& out) {
  check_view(name, view, {DataType::f32, DataType::bf16});
  const Dims flat = {element_count(normalized)};
  if (normalized.rank() == 1) check_shape(name, view, flat);
  if (view.shape() != flat && view.shape() != normalized) {
    fail(name, ": expected shape ", normalized, " or ", flat, ", got ", view.shape());
  }
  check_disjoint("out", out, name, view);
}

void check_statistic(std::string_view name, const ConstView& view, int axis, const ConstView& x,
                     const ConstView& out, const LayerNormOptions& options) {
  check_output(name, view, {DataType::f32});
  check_shape(name, view, Dims(std::span(x.shape().begin(), axis)));
  check_disjoint(name, view, "x", x);
  check_disjoint(name, view, "out", out);
  if (options.scale) check_disjoint(name, view, "scale", *options.scale);
  if (options.bias) check_disjoint(name, view, "bias", *options.bias);
}

/// Returns the first normalized axis, counted from the front.
int check_arguments(const ConstView& x, const ConstView& out, const LayerNormOptions& options) {
  check_view("x", x, {DataType::f32, DataType::bf16});
  if (x.rank() == 0) fail("x: expected at least one axis, got shape ", x.shape());
  if (options.axis < -x.rank() || options.axis >= x.rank()) {
    fail("axis: expected ", -x.rank(), " to ", x.rank() - 1, ", got ", options.axis);
  }
  const int axis = options.axis < 0 ? options.axis + x.rank() : options.axis;
  const Dims normalized(std::span(x.shape().begin() + axis, x.shape().end()));
  if (element_count(normalized) == 0) {
    fail("x: expected values to normalize from axis ", axis, " on, got shape ", x.shape());
  }
  if (!std::isfinite(options.epsilon) || options.epsilon <= 0) {
    fail("epsilon: expected a finite, positive number, got ", options.epsilon);
  }
  check_output("out", out, {x.type()});
  check_shape("out", out, x.shape());
  check_in_place_or_disjoint("out", out, "x", x);
  if (options.scale) check_parameter("scale", *options.scale, normalized, out);
  if (options.bias) check_parameter("bias", *options.bias, normalized, out);
  if (options.mean) check_statistic("mean", *options.mean, axis, x, out, options);
  if (options.variance) check_statistic("variance", *options.variance, axis, x, out, options);
  if (options.mean && options.variance) {
    check_disjoint("variance", *options.variance, "mean", *options.mean);
  }
  return axis;
}

/// Copies the row that starts `offset` elements into a view to dense floats.
void gather(const kernels::VectorKernels& kernels, const Walk& row, const ConstView& view,
            Index offset, float* to) {
  row.for_each_stretch(0, row.count(), [&](const Walk::Position& at, Index length) {
    read_floats(kernels, row.stretch(view, at).at(offset), length, to);
    to += length;
  });
}

void scatter(const kernels::VectorKernels& kernels, const float* from, const Walk& row,
             const View& view, Index offset) {
  row.for_each_stretch(0, row.count(), [&](const Walk::Position& at, Index length) {
    write_floats(kernels, from, length, row.stretch(view, at).at(offset));
    from += length;
  });
}

bool needs_staging(const std::optional<ConstView>& parameter) {
  return parameter && (parameter->type() != DataType::f32 ||
                       !Walk::in_logical_order(*parameter, 0).is_dense(parameter->strides()));
}

/// A scale or bias as dense floats: a copy in `staging` if that is given, and null if it is absent.
const float* floats_of(const kernels::VectorKernels& kernels,
                       const std::optional<ConstView>& parameter, float* staging) {
  if (!parameter) return nullptr;
  if (staging == nullptr) return static_cast<const float*>(parameter->data());
  gather(kernels, Walk::in_logical_order(*parameter, 0), *parameter, 0, staging);
  return staging;
}

/// The rows of one call. A row is always summed in logical order, so its layout cannot show.
class Normalization {
 public:
  Normalization(OpContext& context, const ConstView& x, const View& out, int axis,
                const LayerNormOptions& options)
      : context_(context),
        x_(x),
        out_(out),
        options_(options),
        rows_(Walk::in_memory_order(
            out, axis,
            [&](const auto& test) {
              return test(x.strides()) && (!options.mean || test(options.mean->strides())) &&
                     (!options.variance || test(options.variance->strides()));
            })),
        x_row_(Walk::in_logical_order(x, axis)),
        out_row_(Walk::in_logical_order(out, axis)) {}

  void run() const {
    const Index width = x_row_.count();
    const Index reads = 2 * width;  // To measure a row, and to write it.
    const bool dense = x_row_.is_dense(x_.strides()) && out_row_.is_dense(out_.strides());
    const bool uncached =
        dense && bypasses_caches(out_, size_of(x_.type()), x_.data() == out_.data());
    const bool stage_scale = needs_staging(options_.scale);
    const bool stage_bias = needs_staging(options_.bias);

    // Scratch holds rows of floats: the staged parameters, then one for each member.
    const Index pitch = round_up(width, kCacheLine / Index{sizeof(float)});
    const Index staged_rows =
        Index{stage_scale} + Index{stage_bias} + (dense ? 0 : context_.members_for(rows_, reads));
    std::optional<Scratch> scratch;
    if (staged_rows > 0) scratch.emplace(array_bytes(staged_rows, pitch * Index{sizeof(float)}));
    Arena arena(scratch ? scratch->data() : nullptr);
    const float* scale = floats_of(context_.kernels(), options_.scale,
                                   stage_scale ? arena.take<float>(width) : nullptr);
    const float* bias = floats_of(context_.kernels(), options_.bias,
                                  stage_bias ? arena.take<float>(width) : nullptr);
    auto* staging = arena.take<float>(0);

    context_.for_each_stretch(rows_, reads, [&](int member, const Walk::Position& at, Index rows) {
      kernels::NormRows job = job_at(at, rows, scale, bias);
      job.uncached = uncached;
      if (dense) return context_.kernels(x_.type()).layer_norm(job);
      run_staged(job, staging + member * pitch);
    });
  }

 private:
  kernels::NormRows job_at(const Walk::Position& at, Index rows, const float* scale,
                           const float* bias) const {
    const ConstStrided x = rows_.stretch(x_, at);
    const Strided y = rows_.stretch(out_, at);
    const Strided mean = options_.mean ? rows_.stretch(*options_.mean, at) : Strided{};
    const Strided variance = options_.variance ? rows_.stretch(*options_.variance, at) : Strided{};
    return {.x = x.data,
            .x_stride = x.stride,
            .y = y.data,
            .y_stride = y.stride,
            .rows = rows,
            .width = x_row_.count(),
            .epsilon = options_.epsilon,
            .scale = scale,
            .bias = bias,
            .mean = static_cast<float*>(mean.data),
            .mean_stride = mean.stride,
            .variance = static_cast<float*>(variance.data),
            .variance_stride = variance.stride};
  }

  /// Takes the rows one at a time through dense floats.
  void run_staged(const kernels::NormRows& job, float* staging) const {
    const kernels::VectorKernels& kernels = context_.kernels();
    const ConstView x(job.x, x_.type(), x_.shape(), x_.strides());
    const View y(job.y, out_.type(), out_.shape(), out_.strides());
    kernels::NormRows one = job;
    one.x = one.y = staging;
    one.rows = 1;
    for (Index row = 0; row < job.rows; ++row) {
      if (job.mean != nullptr) one.mean = job.mean + row * job.mean_stride;
      if (job.variance != nullptr) one.variance = job.variance + row * job.variance_stride;
      gather(kernels, x_row_, x, row * job.x_stride, staging);
      kernels.f32.layer_norm(one);
      scatter(kernels, staging, out_row_, y, row * job.y_stride);
    }
  }

  OpContext& context_;
  const ConstView& x_;
  const View& out_;
  const LayerNormOptions& options_;
  Walk rows_;
  Walk x_row_;
  Walk out_row_;
};

}  // namespace

void layer_norm(const ConstView& x, const View& out, const LayerNormOptions& options) {
  const PlainArithmetic mode;  // A subnormal epsilon must compare as positive.
  const int axis = check_arguments(x, out, options);
  OpContext context(options.isa, options.threads);
  if (element_count(x.shape()) > 0) Normalization(context, x, out, axis, options).run();
}

}  // namespace raggedrnn
