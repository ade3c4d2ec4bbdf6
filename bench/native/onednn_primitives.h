// oneDNN's GRU primitives, prepared so that a call costs nothing but its execution.
#pragma once

#include <cstdint>
#include <oneapi/dnnl/dnnl.hpp>
#include <set>
#include <string>
#include <vector>

#include "problem.h"

namespace bench::onednn {

enum class Layout : std::uint8_t { time_major, batch_major };

/// The rows of one call: `steps` for each of `batch` sequences.
struct Grid {
  Index steps;
  Index batch;
  Layout layout = Layout::time_major;

  Index rows() const { return steps * batch; }
  Index row(Index step, Index sequence) const {
    return layout == Layout::time_major ? step * batch + sequence : sequence * steps + step;
  }
};

/// The cells that one primitive runs. oneDNN does not join the directions between its layers, so
/// a primitive may take several layers or both directions, but not both.
struct Cells {
  Index first_layer = 0;
  Index layers = 1;
  Index first_direction = 0;
  Index directions = 1;

  bool operator==(const Cells&) const = default;
};

struct Operands {
  float* x;
  float* y;
  Index y_stride;                  ///< Between rows: a direction can fill half of a wider matrix.
  float* initial_state = nullptr;  ///< [layers, directions, batch, H], or null for zeros.
  float* final_state = nullptr;
};

/// A primitive bound to its arguments.
class Call {
 public:
  Call(dnnl::primitive primitive, dnnl::stream stream);

  void bind(int argument, const dnnl::memory& memory);
  void operator()() const;

 private:
  dnnl::primitive primitive_;
  dnnl::stream stream_;
  std::vector<dnnl::memory> memories_;
  std::vector<dnnl_exec_arg_t> arguments_;
};

/// Makes calls. They share one scratchpad, and reordered weights wherever their formats agree.
class Primitives {
 public:
  /// With `plain_weights` oneDNN may not choose the weights' format, which selects other kernels.
  Primitives(const Problem& problem, bool plain_weights);

  Call prepare(const Cells& cells, const Grid& grid, const Operands& operands);

  std::string description() const;

 private:
  using Member = Matrix Cell::*;

  struct Reordered {
    Cells cells;
    Member member;
    dnnl::memory memory;
  };

  dnnl::rnn_primitive_desc_base describe(const Cells& cells, const Grid& grid,
                                         const Operands& operands) const;
  dnnl::memory reordered(const Cells& cells, Member member, const dnnl::memory::desc& format);
  dnnl::memory scratchpad(const dnnl::memory::desc& format);

  const Problem& problem_;
  bool plain_weights_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::vector<Reordered> reordered_;
  std::vector<dnnl::memory> scratchpads_;  ///< Views of largest_scratchpad_.
  dnnl::memory largest_scratchpad_{{}, engine_};
  std::set<std::string> implementations_;
};

}  // namespace bench::onednn
