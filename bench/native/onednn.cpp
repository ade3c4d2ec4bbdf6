// Four ways to run a stack on oneDNN, whose primitives know only sequences of equal length.
#include <algorithm>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "contender.h"
#include "onednn_primitives.h"

namespace bench {
namespace onednn {
namespace {

Layout layout_of(const Settings& settings) {
  return settings.is("layout", "batch-major") ? Layout::batch_major : Layout::time_major;
}

Type type_of(const Settings& settings) {
  if (settings.is("precision", "int8")) return Type::u8;
  return settings.is("precision", "bf16") ? Type::bf16 : Type::f32;
}

/// A list of prepared calls. Input, states and output all have the precision's own type.
class Schedule : public Contender {
 public:
  Schedule(const std::filesystem::path& directory, const Settings& settings)
      : Contender(directory),
        type_(type_of(settings)),
        primitives_(problem_, type_, settings.is("weights", "plain")) {}

  void run() override {
    for (const Call& call : calls_) call();
  }

  std::string description() const override { return primitives_.description(); }

 protected:
  Call prepare(const Cells& cells, const Grid& grid, const Operands& operands) {
    return primitives_.prepare(cells, grid, operands);
  }

  void append(const Cells& cells, const Grid& grid, const Operands& operands) {
    calls_.push_back(prepare(cells, grid, operands));
  }

  /// A matrix of zeros that lives as long as the calls do.
  Elements allocate(Index rows, Index columns) {
    return owned_.emplace_back(rows * columns, type_).begin();
  }

  State allocate_state(Index rows) {
    const Index hidden = problem_.hidden_size;
    if (problem_.kind != Kind::lstm) return {allocate(rows, hidden)};
    return {allocate(rows, hidden), owned_.emplace_back(rows * hidden, Type::f32).begin()};
  }

  /// Stores input row `row` as row `slot` of x, and expects its output in that row of y.
  void place(Index row, Index slot, Elements x, Elements y) {
    (x + slot * problem_.input_size).encode(problem_.input.row(row), problem_.input_size);
    for (Index direction = 0; direction < problem_.directions; ++direction) {
      output(row, direction) = y + slot * problem_.output_size() + direction * problem_.hidden_size;
    }
  }

  /// Entry k is the input of layer k, and the last entry is the output.
  std::vector<Elements> allocate_activations() {
    std::vector<Elements> activations;
    for (Index layer = 0; layer <= problem_.layers; ++layer) {
      activations.push_back(allocate(problem_.rows(), problem_.input_size_of(layer)));
    }
    return activations;
  }

 private:
  Type type_;
  Primitives primitives_;
  std::vector<Buffer> owned_;
  std::vector<Call> calls_;
};

/// Pads a batch to its longest sequence, for each layer and direction, and copies the real rows of
/// the result into their half of the layer's output. The copies are timed. With the whole batch
/// in batch-major order, this is how Paddle drives oneDNN; with `bucket`, it pads sorted groups.
class Padded : public Schedule {
 public:
  Padded(const std::filesystem::path& directory, const Settings& settings)
      : Schedule(directory, settings), hidden_(problem_.hidden_size) {
    const std::vector<Sequences> buckets =
        settings.has("bucket") ? sorted_buckets(problem_.sequences, settings.number("bucket"))
                               : std::vector<Sequences>{problem_.sequences};
    const Index most_rows = longest(buckets.front()) * std::ssize(buckets.front());
    padded_x_ = allocate(most_rows, std::max(problem_.input_size, problem_.output_size()));
    padded_y_ = allocate(most_rows, hidden_);
    const std::vector<Elements> activations = allocate_activations();
    for (Index row = 0; row < problem_.rows(); ++row) {
      place(row, row, activations.front(), activations.back());
    }

    for (const Sequences& bucket : buckets) {
      const Grid grid{longest(bucket), std::ssize(bucket), layout_of(settings)};
      auto x = activations.begin();
      for (Index layer = 0; layer < problem_.layers; ++layer, ++x) {
        for (Index direction = 0; direction < problem_.directions; ++direction) {
          passes_.push_back({.call = prepare({.first_layer = layer, .first_direction = direction},
                                             grid, {padded_x_, padded_y_, hidden_}),
                             .rows = pad(bucket, grid, direction == 1),
                             .x = x[0],
                             .x_width = problem_.input_size_of(layer),
                             .y = x[1] + direction * hidden_,
                             .y_stride = problem_.output_size()});
        }
      }
    }
  }

  // Padding keeps whatever an earlier pass left there. It is finite, and reaches no real row.
  void run() override {
    for (const Pass& pass : passes_) {
      for (const auto [ragged, padded] : pass.rows) {
        (padded_x_ + padded * pass.x_width).copy(pass.x + ragged * pass.x_width, pass.x_width);
      }
      pass.call();
      for (const auto [ragged, padded] : pass.rows) {
        (pass.y + ragged * pass.y_stride).copy(padded_y_ + padded * hidden_, hidden_);
      }
    }
  }

 private:
  struct RowPair {
    Index ragged;
    Index padded;
  };

  struct Pass {
    Call call;
    std::vector<RowPair> rows;
    Elements x;
    Index x_width;
    Elements y;
    Index y_stride;
  };

  /// A backward pass aligns sequences to the end, so that it too meets the padding last.
  static std::vector<RowPair> pad(const Sequences& bucket, const Grid& grid, bool backward) {
    std::vector<RowPair> rows;
    for (Index column = 0; const Sequence& sequence : bucket) {
      const Index start = backward ? grid.steps - sequence.length : 0;
      for (Index step = 0; step < sequence.length; ++step) {
        rows.push_back({sequence.first_row + step, grid.row(start + step, column)});
      }
      ++column;
    }
    return rows;
  }

  Index hidden_;
  Elements padded_x_;
  Elements padded_y_;
  std::vector<Pass> passes_;
};

/// One primitive for both directions of a layer. The sequences must have equal lengths, and the
/// input is laid out beforehand.
class Fused : public Schedule {
 public:
  Fused(const std::filesystem::path& directory, const Settings& settings)
      : Schedule(directory, settings) {
    const Grid grid{longest(problem_.sequences), std::ssize(problem_.sequences),
                    layout_of(settings)};
    if (grid.rows() != problem_.rows()) throw std::invalid_argument("fused needs equal lengths");
    const std::vector<Elements> activations = allocate_activations();
    for (Index row = 0; row < problem_.rows(); ++row) {
      place(row, grid.row(row % grid.steps, row / grid.steps), activations.front(),
            activations.back());
    }
    auto x = activations.begin();
    for (Index layer = 0; layer < problem_.layers; ++layer, ++x) {
      append({.first_layer = layer, .directions = problem_.directions}, grid,
             {x[0], x[1], problem_.output_size()});
    }
  }
};

/// Sorts by length, then cuts time wherever the live batch shrinks, and at least every `steps`,
/// carrying the state over each cut. Nothing is padded or copied: the input is laid out beforehand,
/// step after step with only the live sequences in each.
class Cut : public Schedule {
 public:
  Cut(const std::filesystem::path& directory, const Settings& settings)
      : Schedule(directory, settings) {
    const Sequences sorted = longest_first(problem_.sequences);
    const Index most_steps = settings.number("steps", longest(sorted));
    const std::vector<Elements> activations = allocate_activations();

    std::vector<Segment> segments;
    for (Index step = 0, slot = 0; step < longest(sorted); ++step) {
      const Index first_slot = slot;
      for (const Sequence& sequence : sorted) {
        if (sequence.length <= step) break;
        place(sequence.first_row + step, slot++, activations.front(), activations.back());
      }
      const Index live = slot - first_slot;
      if (segments.empty() || segments.back().grid.batch != live ||
          segments.back().grid.steps == most_steps) {
        segments.push_back({first_slot, {.steps = 0, .batch = live}});
      }
      ++segments.back().grid.steps;
    }

    auto x = activations.begin();
    for (Index layer = 0; layer < problem_.layers; ++layer, ++x) {
      for (Index direction = 0; direction < problem_.directions; ++direction) {
        append_pass({.first_layer = layer, .first_direction = direction}, segments, x[0],
                    x[1] + direction * problem_.hidden_size);
      }
    }
  }

 private:
  struct Segment {
    Index first_slot;
    Grid grid;
  };

  /// Going backward the batch grows. Each cut has a state of its own, so the rows of the sequences
  /// that join there are never written, and stay zero.
  void append_pass(const Cells& cells, std::vector<Segment> segments, Elements x, Elements y) {
    if (cells.first_direction == 1) std::ranges::reverse(segments);
    State state;
    for (const Segment& segment : segments) {
      const State next =
          &segment == &segments.back() ? State() : allocate_state(std::ssize(problem_.sequences));
      append(cells, segment.grid,
             {.x = x + segment.first_slot * problem_.input_size_of(cells.first_layer),
              .y = y + segment.first_slot * problem_.output_size(),
              .y_stride = problem_.output_size(),
              .initial = std::exchange(state, next),
              .final = next});
    }
  }
};

/// A step at a time: one primitive for each layer, or with `layers=fused` one for the stack.
/// Step t reads row t of a history of states and writes row t + 1, so no state is copied.
class Steps : public Schedule {
 public:
  Steps(const std::filesystem::path& directory, const Settings& settings)
      : Schedule(directory, settings) {
    const bool fused = settings.is("layers", "fused");
    const Grid one{.steps = 1, .batch = 1};
    const Index hidden = problem_.hidden_size;
    const State history = allocate_state((problem_.rows() + 1) * problem_.layers);
    const auto state = [&](Index step, Index layer) {
      const Index first = (step * problem_.layers + layer) * hidden;
      return State{history.h + first, history.c ? history.c + first : Elements()};
    };
    const Elements input = allocate(problem_.rows(), problem_.input_size);
    const Elements unused_y = allocate(1, hidden);
    input.encode(problem_.input.data(), problem_.input.size());

    for (Index step = 0; step < problem_.rows(); ++step) {
      Elements x = input + step * problem_.input_size;
      output(step, 0) = state(step + 1, problem_.layers - 1).h;
      if (fused) {
        append({.layers = problem_.layers}, one,
               {x, unused_y, hidden, state(step, 0), state(step + 1, 0)});
        continue;
      }
      for (Index layer = 0; layer < problem_.layers; ++layer) {
        // A GRU's output is all of its state. oneDNN gives an LSTM's c only together with h.
        const State next = state(step + 1, layer);
        append(
            {.first_layer = layer}, one,
            {x, next.c ? unused_y : next.h, hidden, state(step, layer), next.c ? next : State()});
        x = next.h;
      }
    }
  }
};

}  // namespace
}  // namespace onednn

std::unique_ptr<Task> make_task(const std::filesystem::path& problem, const Settings& settings) {
  const std::string& plan = settings.text("plan");
  if (plan == "padded") return std::make_unique<onednn::Padded>(problem, settings);
  if (plan == "fused") return std::make_unique<onednn::Fused>(problem, settings);
  if (plan == "steps") return std::make_unique<onednn::Steps>(problem, settings);
  if (plan == "cut") return std::make_unique<onednn::Cut>(problem, settings);
  throw std::invalid_argument("expected the plan padded, fused, cut or steps, got " + plan);
}

}  // namespace bench
