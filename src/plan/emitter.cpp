#include "plan/emitter.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "kernels/tuning.h"
#include "views/errors.h"

namespace raggedrnn::detail::plan {
namespace {

/// So that the distance between any two addresses fits an Address.
Address checked(Index floats) {
  if (floats > std::numeric_limits<Address>::max() / 2) {
    fail<LimitError>("a frame needs more than 4 GiB, which is the limit");
  }
  return static_cast<Address>(floats);
}

}  // namespace

Emitter::Emitter(Flow& source, Precision wanted, Plan& plan)
    : flow(source),
      isa(*plan.isa),
      kernels(*isa.table.program),
      lanes(isa.table.f32->lanes),
      precision(wanted),
      plan_(plan),
      addresses_(flow.size) {
  Index end = 0;
  for (std::size_t i = 0; i < flow.states.size(); ++i) {
    addresses_[flow.states[i]] = flow.state_addresses[i];
    end = std::max(end, Index{flow.state_addresses[i]} + 1);
  }
  plan_.state_floats = blocks_.take(end).size;
  place_results(flow.inputs);
}

Block Emitter::end() {
  for (const Block block : scratch_) blocks_.give_back(block);
  scratch_.clear();
  return results_;
}

void Emitter::finish() {
  pool_.resize(round_up(std::ssize(pool_), kFloatsPerLine));
  plan_.constants.assign(pool_.rbegin(), pool_.rend());
  plan_.arena_floats = blocks_.end() + kFloatsPerLine;  // A load may begin at the last value.
  // Slots that advance together read those weights once, but each needs an arena in the cache.
  if (joint_bytes_ > plan_.arena_floats * Index{sizeof(float)}) {
    plan_.cohort_slots = tuning::kCohortSlots;
  }
}

void Emitter::allow_jointly(kernels::JointKernel kernel, Index rows, Index weight_bytes) {
  if (rows >= tuning::kRowsToMultiplyAlone) return;
  plan_.steps.back().run_jointly = kernel;
  plan_.steps.back().rows = static_cast<int>(rows);
  joint_bytes_ += weight_bytes;
}

Address Emitter::take_results(Index size) {
  results_ = blocks_.take(size);
  checked(blocks_.end());
  return checked(results_.first);
}

Address Emitter::place_results(const Elements& results) {
  const Address first = take_results(std::ssize(results));
  place(results, first, std::ssize(results), 0);
  return first;
}

Address Emitter::take_scratch(Index size) {
  scratch_.push_back(blocks_.take(size));
  checked(blocks_.end());
  return checked(scratch_.back().first);
}

void Emitter::place(std::span<const Element> elements, Address first, Index width, Index stride) {
  addresses_.resize(flow.size);
  for (Index row = 0; row * width < std::ssize(elements); ++row) {
    for (Index j = 0; j < width; ++j) {
      addresses_[elements[row * width + j]] = static_cast<Address>(first + row * stride + j);
    }
  }
}

Address Emitter::constant(std::span<const float> values) {
  pool_.resize(round_up(std::ssize(pool_) + std::ssize(values), lanes));
  std::ranges::copy(values, pool_.rbegin());
  return -checked(std::ssize(pool_));
}

Address Emitter::scalar(float value) {
  const auto [place, is_new] = scalars_.try_emplace(std::bit_cast<std::uint32_t>(value));
  if (is_new) {
    pool_.push_back(value);
    place->second = -checked(std::ssize(pool_));
  }
  return place->second;
}

Address Emitter::zeros() {
  if (zeros_ == 0) zeros_ = constant(std::vector<float>(2 * kZeroReach + 1)) + Address{kZeroReach};
  return zeros_;
}

void* Emitter::take_bytes(Index bytes, bool on_a_line) {
  constexpr Index kPageBytes = 16384;
  page_used_ = round_up(page_used_, on_a_line ? kCacheLine : Index{alignof(std::max_align_t)});
  if (page_ == nullptr || page_used_ + bytes > page_->size()) {
    page_ = &own<Buffer>(std::max(bytes, kPageBytes));
    page_used_ = 0;
  }
  return page_->data() + std::exchange(page_used_, page_used_ + bytes);
}

}  // namespace raggedrnn::detail::plan
