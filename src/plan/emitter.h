// What turning a node into steps needs: addresses, room in the arena, and places for constants.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <type_traits>
#include <unordered_map>
#include <vector>

#include "plan/blocks.h"
#include "plan/flow.h"
#include "plan/plan.h"
#include "platform/memory.h"

namespace raggedrnn::detail::plan {

class Emitter {
 public:
  /// Places the flow's states and inputs.
  Emitter(Flow& source, Precision wanted, Plan& plan);

  Flow& flow;
  const Isa& isa;
  const ProgramKernels& kernels;
  const int lanes;
  const Precision precision;

  // Nodes come one at a time, in the order in which they will run.

  void begin(int origin) { origin_ = origin; }
  /// Frees the node's scratch, and returns the block of its results.
  Block end();
  void release(Block results) { blocks_.give_back(results); }
  void finish();

  // The arena.

  /// Room for the node's results, which it then places.
  Address take_results(Index size);
  /// The same for results that are end to end.
  Address place_results(const Elements& results);
  /// Room until the node's end.
  Address take_scratch(Index size);
  /// Rows of `width` elements, `stride` apart.
  void place(std::span<const Element> elements, Address first, Index width, Index stride);

  /// A constant gets an address when it is first asked for.
  Address address_of(Element element) {
    return is_constant(element) ? scalar(flow.value_of(element)) : addresses_[element];
  }
  bool are_neighbours(Element first, Element second) const {
    return !is_constant(first) && !is_constant(second) &&
           addresses_[first] + 1 == addresses_[second];
  }
  Address constant(std::span<const float> values);
  /// The middle of 2 * kZeroReach + 1 zeros.
  Address zeros();
  static constexpr Index kZeroReach = 512;

  // The plan.

  /// Copies plain data to where it lives as long as the plan, close to that of the steps before.
  template <class T>
  const T* keep(std::span<const T> values) {
    static_assert(std::is_trivially_copyable_v<T>);
    void* room = take_bytes(std::ssize(values) * Index{sizeof(T)}, std::is_same_v<T, float>);
    return std::uninitialized_copy(values.begin(), values.end(), static_cast<T*>(room)) -
           values.size();
  }
  template <class T>
  const T* keep(const std::vector<T>& values) {
    return keep(std::span(values));
  }

  /// An object that lives as long as the plan.
  template <class T, class... Arguments>
  const T& own(Arguments&&... arguments) {
    auto object = std::make_shared<const T>(std::forward<Arguments>(arguments)...);
    plan_.owned.push_back(object);
    return *object;
  }

  template <class Job>
  void add_step(kernels::Kernel<Job> kernel, const Job& job) {
    plan_.steps.push_back({kernel.run, keep(std::span(&job, 1))});
    plan_.origins.push_back(origin_);
  }

  /// Lets several slots take the last step together, if it has few rows for its weights.
  void allow_jointly(kernels::JointKernel kernel, Index rows, Index weight_bytes);

  Index state_floats() const noexcept { return plan_.state_floats; }

 private:
  Address scalar(float value);
  void* take_bytes(Index bytes, bool on_a_line);

  Plan& plan_;
  std::vector<Address> addresses_;
  Blocks blocks_;
  Block results_{};
  std::vector<Block> scratch_;
  int origin_ = Plan::kNoOrigin;
  Index joint_bytes_ = 0;

  std::vector<float> pool_;  ///< The constants at -1, -2 and so on.
  std::unordered_map<std::uint32_t, Address> scalars_;
  Address zeros_ = 0;

  const Buffer* page_ = nullptr;
  Index page_used_ = 0;
};

}  // namespace raggedrnn::detail::plan
