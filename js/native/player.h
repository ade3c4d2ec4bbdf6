// One channel of sound through a model, for the AudioWorklet.
//
// This is C++ because a JavaScript loop over samples allocates numbers until it has been optimised.
#pragma once

#include <optional>
#include <vector>

#include "api/c_model.h"
#include "raggedrnn/stream.h"

namespace raggedrnn::web {

/// How a model meets sound. An amp's frame is a whole block, in which each sample is one step.
struct Wiring {
  /// Throws for a model that takes no sound, or another number of knobs.
  Wiring(const raggedrnn_model& model, int block_samples, int knobs);

  int hop = 0;               ///< The samples of a frame.
  int steps = 1;             ///< The model's steps in a frame.
  std::optional<int> sound;  ///< Where sound lies in a frame's outputs. A detector has none.
  int lag = 0;               ///< The least by which the sound must wait for whole frames.
};

class Player {
 public:
  Player(const raggedrnn_model& model, int block_samples, int knob_count);

  /// Replaces `block` by the model's sound, if it gives any. It does not allocate.
  void play();

  void reset() noexcept { stream_.reset(); }

  const Wiring wiring;
  std::vector<float> block;
  std::vector<float> knobs;

  // What the latest block led to.
  std::vector<float> outputs;  ///< Those of its frames, end to end.
  int frames = 0;
  int waiting = 0;  ///< The samples that came after the last frame.
  bool began_to_fail = false;

 private:
  void take_frame();

  Stream stream_;
  c_api::RowSizes sizes_;
  std::vector<float> inputs_;
  std::vector<float> queue_;  ///< Sound that has yet to be played.
  int queued_;
  bool is_failing_ = false;
};

}  // namespace raggedrnn::web
