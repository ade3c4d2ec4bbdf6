// What the PyTorch drop-in needs at every call. It takes tensors by address, since making NumPy
// arrays of them takes longer than a small model's step. The caller keeps them alive.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "raggedrnn/gru.h"
#include "views/snapshot.h"

namespace raggedrnn::python {
namespace {

using detail::Snapshot;

/// The address, shape and strides of an f32 tensor.
using Memory = std::tuple<std::uintptr_t, std::vector<Index>, std::vector<Index>>;
/// An address and a count of elements.
using Stretch = std::pair<std::uintptr_t, std::size_t>;

template <class T>
T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

View view_at(const Memory& memory) {
  const auto& [address, shape, strides] = memory;
  return {pointer_to<float>(address), Dims(std::span(shape)), Dims(std::span(strides))};
}

void run_at(const Gru& gru, const Memory& x, const std::optional<Stretch>& batch_sizes,
            const Memory& y, const std::optional<Memory>& initial_state,
            const std::optional<Memory>& final_state, int threads) {
  Batch batch;
  if (batch_sizes) {
    batch = Batch::from_batch_sizes({pointer_to<Index>(batch_sizes->first), batch_sizes->second});
  }
  RunOptions options;
  if (initial_state) options.initial_state = view_at(*initial_state);
  if (final_state) options.final_state = view_at(*final_state);
  options.threads.count = threads;
  const WithoutGil released;
  gru.run(view_at(x), batch, view_at(y), options);
}

void construct_snapshot(Snapshot* self, const std::vector<Stretch>& weights) {
  std::vector<std::span<const std::byte>> arrays;
  arrays.reserve(weights.size());
  for (const auto& [address, count] : weights) {
    arrays.push_back(std::as_bytes(std::span(pointer_to<float>(address), count)));
  }
  new (self) Snapshot(arrays);
}

}  // namespace

void bind_torch(nb::module_& module) {
  module.def("run_at", run_at, "gru"_a, "x"_a, "batch_sizes"_a, "y"_a, "initial_state"_a,
             "final_state"_a, "threads"_a);
  nb::class_<Snapshot>(module, "Snapshot")
      .def("__init__", construct_snapshot, "weights"_a)
      .def("matches", &Snapshot::matches, "rows"_a);
}

}  // namespace raggedrnn::python
