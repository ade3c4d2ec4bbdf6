#include <algorithm>
#include <array>

#include "ops/context.h"
#include "raggedrnn/ops.h"
#include "views/checks.h"
#include "views/elements.h"

namespace raggedrnn {
namespace {

using namespace detail;

void cast_stretch(const kernels::VectorKernels& kernels, ConstStrided from, Strided to,
                  Index count) {
  if (from.is_dense_f32()) {
    return write_floats(kernels, static_cast<const float*>(from.data), count, to);
  }
  if (to.is_dense_f32()) return read_floats(kernels, from, count, static_cast<float*>(to.data));
  // Narrowing would make a signalling NaN quiet, so equal types are copied.
  if (from.type == to.type) return copy_elements(from, count, to);
  alignas(kCacheLine) std::array<float, kStagedFloats> block;
  for (Index done = 0; done < count; done += kStagedFloats) {
    const Index size = std::min(kStagedFloats, count - done);
    read_floats(kernels, from.at(done * from.stride), size, block.data());
    write_floats(kernels, block.data(), size, to.at(done * to.stride));
  }
}

}  // namespace

void cast(const ConstView& x, const View& out, const OpOptions& options) {
  const ConstView target = out;
  check_view("x", x, {DataType::f32, DataType::bf16});
  check_output("out", target, {DataType::f32, DataType::bf16});
  check_shape("out", target, x.shape());
  check_in_place_or_disjoint("out", target, "x", x);
  OpContext context(options.isa, options.threads);
  if (element_count(x.shape()) == 0 || same_elements(x, target)) return;

  const Walk walk =
      Walk::in_memory_order(target, x.rank(), [&](const auto& test) { return test(x.strides()); });
  kernels::VectorKernels kernels = context.kernels();
  if (walk.is_dense(x.strides()) && walk.is_dense(out.strides()) &&
      bypasses_caches(target, size_of(x.type()), false)) {
    kernels.widen = kernels.widen_uncached;
    kernels.narrow = kernels.narrow_uncached;
  }
  context.for_each_stretch(walk, 1, [&](int /*member*/, const Walk::Position& at, Index length) {
    cast_stretch(kernels, walk.stretch(x, at), walk.stretch(out, at), length);
  });
}

}  // namespace raggedrnn
