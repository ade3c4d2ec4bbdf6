// A stack of forward layers at work on a stream.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "engine/dense_rows.h"
#include "engine/lone_model.h"
#include "engine/model.h"
#include "engine/recurrence.h"
#include "engine/row_offsets.h"
#include "threads/interruption.h"

namespace raggedrnn::detail {

/// Steps go through all layers a few at a time, so that a call of any length needs the same memory.
/// Arguments are valid, as Stream describes them.
class LayerStream {
 public:
  LayerStream(std::shared_ptr<const Model> model, Index batch, Crew crew);

  void step(const ConstView& x, const View& y);
  void process(const ConstView& x, const View& y);
  /// x and y are [slots, steps, width].
  void process(const ConstView& x, const View& y, std::span<const Index> slots);

  void get_state(Index slot, Strided to) noexcept;
  void set_state(Index slot, ConstStrided from) noexcept;
  void reset(Index slot) noexcept;

 private:
  /// The part of a call's arrays that the first slots take.
  struct Share {
    Index first;
    Index slots;
    Index most_steps;  ///< At once.
  };

  bool runs_lone(const ConstView& x) const noexcept;
  void lay_out(Arena& arena, Crew crew);
  void process_lone(const ConstView& x, const View& y) const;
  void advance_all_steps(const ConstView& x, const View& y, Share share, Progress& progress);
  void advance(ConstStrided x, Strided y, int slots, int steps);
  void for_each_recurrence(auto visit) noexcept;

  std::shared_ptr<const Model> model_;
  Index batch_;
  Index most_steps_;
  Index work_per_row_ = 0;
  RowOffsets x_offsets_;
  RowOffsets y_offsets_;
  RowOffsets inner_offsets_;
  Buffer memory_;
  Index inner_stride_ = 0;
  std::array<float*, kPortCount> inner_{};  ///< Null for the caller's two ports.
  std::vector<std::variant<Recurrence, DenseRows>> stages_;
  std::optional<LoneModel> lone_;  ///< For the only slot, in place of the stages.
};

}  // namespace raggedrnn::detail
