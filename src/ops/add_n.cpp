#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <string_view>

#include "ops/context.h"
#include "raggedrnn/ops.h"
#include "views/checks.h"
#include "views/elements.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

using namespace detail;

using Inputs = std::span<const ConstView>;

/// The most inputs that are read side by side. More would outnumber the prefetcher's streams.
constexpr Index kMostAtOnce = 16;

bool has_elements(const ConstView& view) { return element_count(view.shape()) > 0; }

/// "xs[i]", without an allocation.
class InputName {
 public:
  explicit InputName(std::size_t i) {
    char* end = std::to_chars(&text_[3], &text_.back(), i).ptr;
    *end = ']';
    size_ = end + 1 - text_.data();
  }
  operator std::string_view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 24> text_{"xs["};
  std::size_t size_;
};

void check_arguments(Inputs xs, const ConstView& out) {
  if (xs.empty()) fail("xs: expected at least one array, got none");
  check_view("xs[0]", xs[0], {DataType::f32, DataType::bf16});
  const ConstView* model = xs.data();
  for (std::size_t i = 1; i < xs.size(); ++i) {
    const InputName name(i);
    check_view(name, xs[i], {xs[0].type()});
    if (!has_elements(xs[i])) continue;
    if (!has_elements(*model)) model = &xs[i];
    check_shape(name, xs[i], model->shape());
  }
  check_output("out", out, {model->type()});
  check_shape("out", out, model->shape());
  for (std::size_t i = 0; i < xs.size(); ++i) {
    check_in_place_or_disjoint("out", out, InputName(i), xs[i]);
  }
}

/// For at most kMostAtOnce inputs, when all stretches are dense.
void add_directly(const OpContext& context, Inputs xs, const Walk& walk, const Walk::Position& at,
                  Index length, Strided to, bool uncached) {
  std::array<const void*, kMostAtOnce> terms;
  int count = 0;
  for (const ConstView& x : xs) {
    if (has_elements(x)) terms[count++] = walk.stretch(x, at).data;
  }
  context.kernels(to.type).add(terms.data(), count, to.data, length, uncached);
}

/// A block is read from every input before it is written, so `to` may be any of them.
void add_in_blocks(const OpContext& context, Inputs xs, const Walk& walk, const Walk::Position& at,
                   Index length, Strided to) {
  const kernels::VectorKernels& kernels = context.kernels();
  alignas(kCacheLine) std::array<float, kStagedFloats> sum;
  alignas(kCacheLine) std::array<float, kStagedFloats> staged;
  for (Index done = 0; done < length; done += kStagedFloats) {
    const Index size = std::min(kStagedFloats, length - done);
    std::fill_n(sum.data(), size, -0.0F);  // Adding to +0 would lose the sign of -0.
    for (const ConstView& x : xs) {
      if (!has_elements(x)) continue;
      const ConstStrided from = walk.stretch(x, at).at(done * walk.step(x.strides()));
      if (!from.is_dense_f32()) read_floats(kernels, from, size, staged.data());
      const std::array<const void*, 2> terms = {sum.data(),
                                                from.is_dense_f32() ? from.data : staged.data()};
      kernels.f32.add(terms.data(), 2, sum.data(), size, false);
    }
    write_floats(kernels, sum.data(), size, to.at(done * to.stride));
  }
}

}  // namespace

void add_n(std::span<const ConstView> xs, const View& out, const OpOptions& options) {
  const ConstView target = out;
  check_arguments(xs, target);
  OpContext context(options.isa, options.threads);
  const Index terms = std::ranges::count_if(xs, has_elements);
  if (terms == 0) return;

  const auto all_inputs = [&](const auto& test) {
    return std::ranges::all_of(
        xs, [&](const ConstView& x) { return !has_elements(x) || test(x.strides()); });
  };
  const Walk walk = Walk::in_memory_order(target, out.rank(), all_inputs);
  const auto adjacent = [&](const Dims& strides) { return walk.step(strides) == 1; };
  const bool direct = terms <= kMostAtOnce && adjacent(out.strides()) && all_inputs(adjacent);
  const bool in_place = std::ranges::find(xs, target.data(), &ConstView::data) != xs.end();
  const bool uncached = walk.is_dense(out.strides()) &&
                        bypasses_caches(target, terms * size_of(out.type()), in_place);
  context.for_each_stretch(walk, terms, [&](int /*member*/, const auto& at, Index length) {
    if (!direct) return add_in_blocks(context, xs, walk, at, length, walk.stretch(out, at));
    add_directly(context, xs, walk, at, length, walk.stretch(out, at), uncached);
  });
}

}  // namespace raggedrnn
