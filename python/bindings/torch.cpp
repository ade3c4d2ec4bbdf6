// What the PyTorch drop-in needs at every call. It takes tensors by address, since making NumPy
// arrays of them takes longer than a small model's step. The caller keeps them alive.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>

#include "bindings.h"
#include "raggedrnn/rnn.h"
#include "views/snapshot.h"

namespace raggedrnn::python {
namespace {

using detail::Snapshot;

/// The address, shape and strides of an f32 tensor.
using Memory = std::tuple<std::uintptr_t, nb::tuple, nb::tuple>;
/// An address and a count of elements.
using Stretch = std::pair<std::uintptr_t, std::size_t>;

template <class T>
T* pointer_to(std::uintptr_t address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

Dims dims_of(const nb::tuple& numbers) {
  std::array<Index, 3> values{};
  for (std::size_t i = 0; i < numbers.size(); ++i) values.at(i) = nb::cast<Index>(numbers[i]);
  return Dims(std::span(values).first(numbers.size()));
}

View view_at(const Memory& memory) {
  const auto& [address, shape, strides] = memory;
  return {pointer_to<float>(address), dims_of(shape), dims_of(strides)};
}

/// A state is a list: empty, h, or an LSTM's h and c.
void run_at(const Rnn& rnn, const Memory& x, const std::optional<Stretch>& batch_sizes,
            const Memory& y, const std::vector<Memory>& initial, const std::vector<Memory>& final,
            int threads) {
  Batch batch;
  if (batch_sizes) {
    batch = Batch::from_batch_sizes({pointer_to<Index>(batch_sizes->first), batch_sizes->second});
  }
  RunOptions options;
  if (!initial.empty()) options.initial_state = view_at(initial[0]);
  if (initial.size() > 1) options.initial_c = view_at(initial[1]);
  if (!final.empty()) options.final_state = view_at(final[0]);
  if (final.size() > 1) options.final_c = view_at(final[1]);
  options.threads.count = threads;
  const View input = view_at(x);
  const View output = view_at(y);
  const WithoutGil released;
  rnn.run(input, batch, output, options);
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
  module.def("run_at", run_at, "rnn"_a, "x"_a, "batch_sizes"_a, "y"_a, "initial_state"_a,
             "final_state"_a, "threads"_a);
  nb::class_<Snapshot>(module, "Snapshot")
      .def("__init__", construct_snapshot, "weights"_a)
      .def("matches", &Snapshot::matches, "rows"_a);
}

}  // namespace raggedrnn::python
