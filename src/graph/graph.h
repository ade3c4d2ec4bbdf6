// What a program computes in one frame. It knows nothing of ONNX, of layouts or of any CPU.
//
// Every number of a frame has a name, an Element, and an operand is a list of names. So moving data
// is no operation: a slice, a transpose, a broadcast or a padding is only another list.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "graph/functions.h"
#include "raggedrnn/rnn.h"

namespace raggedrnn::detail::graph {

/// Inputs and results count up from 0, in the order of their making. Constants count down from -1.
using Element = std::int32_t;
using Elements = std::vector<Element>;

inline constexpr Element kZero = -1;  ///< The first constant of every graph.

constexpr bool is_constant(Element element) noexcept { return element < 0; }

inline constexpr Index kMostOperations = 100'000;

/// Of all inputs, constants, operands, results and outputs together, with each tap of a
/// convolution.
inline constexpr Index kMostValues = Index{1} << 26;

/// A function of operands that have one size.
struct Map {
  const Function* function;
};

enum class Reduction : std::uint8_t { sum, mean, maximum };

/// [rows, width] to [rows].
struct Reduce {
  Reduction reduction;
  Index width;
};

/// [rows, groups, depth] times [groups, depth, width] gives [rows, groups, width].
struct Product {
  Index rows;
  Index groups;
  Index depth;
  Index width;
};

/// Along one axis, tap t of output o reads the input at o * stride + t * dilation - before, and
/// zero outside it.
struct Window {
  Index inputs;
  Index outputs;
  Index taps;
  Index stride;
  Index dilation;
  Index before;
};

/// [batch, inputs down, inputs across, groups, channels] with weights
/// [groups, taps down, taps across, channels, width] gives
/// [batch, outputs down, outputs across, groups, width].
struct Convolution {
  Index batch;
  Index groups;
  Index channels;
  Index width;
  Window down;
  Window across;
};

/// x [steps, batch, inputs], a first h [batch, outputs] and an LSTM's first c [batch, units] give
/// h at every step, [steps, batch, outputs], and then the last c.
struct Recurrence {
  Cell cell;
  std::shared_ptr<const void> arrays;  ///< Owns what the cell views.
  Index steps;
  Index batch;
  std::optional<Precision> precision;  ///< In place of the program's.
};

using Kind = std::variant<Map, Reduce, Product, Convolution, Recurrence>;

struct Operation {
  Kind kind;
  std::vector<Elements> operands;
  Element first_result;
  Index results;
  int origin;  ///< A number of the caller's, under which a profile lists its time.
};

/// An input or an output.
struct Port {
  std::string name;
  std::vector<Index> shape;
  Elements elements;
};

/// An input that a stream feeds with an output of the frame before.
struct State {
  std::size_t input;
  std::size_t output;
};

/// It checks whatever is added, and throws std::invalid_argument if that does not fit.
class Graph {
 public:
  /// Past `most_values` it throws LimitError, before it makes room for them.
  explicit Graph(Index most_values = kMostValues) : most_values_(most_values) {}

  /// These return the name of the first new element.
  Element add_constants(std::span<const float> values);
  Element add_input(std::string name, std::vector<Index> shape);
  Element add(Kind kind, std::vector<Elements> operands, int origin);

  void add_output(std::string name, std::vector<Index> shape, Elements elements);
  void add_state(State state);

  /// The same graph, with its states as ordinary inputs and outputs.
  Graph without_states() const;

  /// Element e is constants()[~e].
  const std::vector<float>& constants() const noexcept { return constants_; }
  const std::vector<Port>& inputs() const noexcept { return inputs_; }
  const std::vector<Port>& outputs() const noexcept { return outputs_; }
  const std::vector<State>& states() const noexcept { return states_; }
  const std::vector<Operation>& operations() const noexcept { return operations_; }

  /// How many elements there are besides the constants.
  Element size() const noexcept { return size_; }

  /// As kMostValues counts them.
  Index values() const noexcept { return values_; }

 private:
  void count(Index values);
  void check(const Elements& elements, Index expected_size);

  std::vector<float> constants_{0.0F};
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<State> states_;
  std::vector<Operation> operations_;
  Element size_ = 0;
  Index values_ = 0;
  Index most_values_;
};

/// `count` names in a row.
Elements consecutive(Element first, Index count);

}  // namespace raggedrnn::detail::graph
