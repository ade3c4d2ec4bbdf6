// oneDNN's GRU and LSTM primitives with their weights, in f32, bf16 or int8.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "onednn_call.h"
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

  auto operator<=>(const Cells&) const = default;
};

/// Each is [layers, directions, batch, H]. Null stands for zeros, or for a state that is not
/// wanted.
struct State {
  Elements h{};
  Elements c{};  ///< In f32, and only an LSTM's.
};

struct Operands {
  Elements x;
  Elements y;
  Index y_stride;  ///< Between rows: a direction can fill half of a wider matrix.
  State initial{};
  State final{};
};

/// Makes calls. They share one scratchpad, and reordered weights wherever their formats agree.
class Primitives {
 public:
  /// With `plain_weights` oneDNN may not choose the weights' format, which selects other kernels.
  Primitives(const Problem& problem, Type type, bool plain_weights);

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
                                         const Operands& operands);
  dnnl::primitive_attr attributes(const Cells& cells);
  dnnl::memory reordered(const Cells& cells, Member member, const Desc& format);
  dnnl::memory scratchpad(const Desc& format);

  const Problem& problem_;
  Type type_;  ///< Of the input, the states and the output.
  bool plain_weights_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  std::map<Cells, std::vector<float>> weight_scales_;
  std::vector<Reordered> reordered_;
  std::vector<dnnl::memory> scratchpads_;  ///< Views of largest_scratchpad_.
  dnnl::memory largest_scratchpad_{{}, engine_};
  std::set<std::string> implementations_;
};

}  // namespace bench::onednn
