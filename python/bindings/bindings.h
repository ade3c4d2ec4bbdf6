// What the parts of the private module raggedrnn._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <optional>
#include <span>
#include <stdexcept>

#include "raggedrnn/cells.h"
#include "raggedrnn/view.h"

namespace raggedrnn::python {

namespace nb = nanobind;
using namespace nb::literals;

using Input = nb::ndarray<nb::ro, nb::device::cpu>;
using Output = nb::ndarray<nb::device::cpu>;
using FloatArray = nb::ndarray<const float, nb::c_contig, nb::device::cpu>;
using Indices = nb::ndarray<const Index, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

/// Releases the GIL for its lifetime. Unlike nanobind's, it is safe in a daemon thread at exit.
class WithoutGil {
 public:
  WithoutGil() noexcept : thread_(PyEval_SaveThread()) {}
  ~WithoutGil();
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;

 private:
  PyThreadState* thread_;
};

/// Steps run without the GIL, so two Python threads could be in one stream at once.
class Guard {
 public:
  class Use {
   public:
    explicit Use(Guard& guard) : in_use_(guard.in_use_) {
      if (in_use_.test_and_set(std::memory_order_acquire)) {
        throw std::runtime_error("this stream is in use by another thread; give each its own");
      }
    }
    ~Use() { in_use_.clear(std::memory_order_release); }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;

   private:
    std::atomic_flag& in_use_;
  };

 private:
  std::atomic_flag in_use_;
};

/// A cell that keeps its arrays alive.
struct OwnedCell {
  Cell cell;
  std::vector<std::optional<Input>> arrays;
};

ConstView view_of(const Input& array);
View view_of(const Output& array);

template <class Array>
auto view_of(const std::optional<Array>& array) {
  return array ? std::optional(view_of(*array)) : std::nullopt;
}

inline std::span<const Index> span_of(const Indices& array) { return {array.data(), array.size()}; }

/// Those of a stream that advance, or else all. They are a copy, since another thread could change
/// an array once it has been checked. A short list also converts faster than an array.
using Slots = std::optional<std::vector<Index>>;

void bind_arrays(nb::module_& module);
void bind_file(nb::module_& module);
void bind_rnn(nb::module_& module);
void bind_interpreter(nb::module_& module);
void bind_graph(nb::module_& module);
void bind_ops(nb::module_& module);
void bind_paddle(nb::module_& module);
void bind_program(nb::module_& module);
void bind_stream(nb::module_& module);
void bind_tagging(nb::module_& module);
void bind_torch(nb::module_& module);

}  // namespace raggedrnn::python
