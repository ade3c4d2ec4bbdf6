// A graph as a list of steps, for one ISA and precision.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "kernels/table.h"
#include "platform/isa.h"

namespace raggedrnn::detail::plan {

struct Step {
  void (*run)(const void* job, float* arena) noexcept;
  const void* job;
  kernels::JointKernel run_jointly = nullptr;  ///< Null where that would gain nothing.
  int rows = 0;  ///< For up to this many arenas, its own rows make better tiles than they would.
};

/// An input, an output or a state.
struct Part {
  std::string name;
  std::vector<Index> shape;
  Index size;
};

/// An input or an output, which lies in the arena in its own order.
struct DensePart : Part {
  kernels::Address address;
};

struct StatePart : Part {
  std::vector<kernels::Address> addresses;  ///< Of each element.
};

/// Immutable once it is made. Any number of runners may share it, each with an arena of its own:
///
///   | small constants | states | inputs, results and outputs |
///                     0        state_floats                  arena_floats
struct Plan {
  /// Throws std::invalid_argument for an ISA that this CPU does not run.
  Plan(const graph::Graph& graph, Precision precision, std::string_view isa_name);

  /// The fewest that are worth waking a thread for.
  Index frames_per_thread() const noexcept;

  const Isa* isa;
  std::vector<Step> steps;
  std::vector<int> origins;  ///< Of each step: its operation's, or kNoOrigin for the last copies.
  static constexpr int kNoOrigin = -1;

  std::vector<DensePart> inputs;
  std::vector<DensePart> outputs;
  std::vector<StatePart> states;

  std::vector<float> constants;
  Index state_floats = 0;
  Index arena_floats = 0;
  int cohort_slots = 1;  ///< The most that gain by taking their steps together.
  Index work = 1;        ///< Roughly, the multiply-adds that would take as long as a frame.

  std::vector<std::shared_ptr<const void>> owned;  ///< The steps' jobs, tapes and packed weights.
};

}  // namespace raggedrnn::detail::plan
