#include "player.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "platform/memory.h"
#include "views/errors.h"

namespace raggedrnn::web {

using detail::fail;

Wiring::Wiring(const raggedrnn_model& model, int block_samples, int knobs) {
  const Program* program = std::get_if<Program>(&model.kind);
  if (program == nullptr) {
    if (model.sizes.outputs != 1) {
      fail("model: expected an amp, with one output for each sample, got ", model.sizes.outputs);
    }
    if (knobs != model.sizes.inputs - 1) {
      fail("knobs: expected a value for each of the model's ", model.sizes.inputs - 1,
           " input(s) besides the sound, got ", knobs);
    }
    hop = steps = block_samples;
    sound = 0;
    return;
  }

  if (knobs > 0) fail("knobs: they are for an amp, and this is a program");
  hop = static_cast<int>(program->input_size());
  const std::span<const FramePart> inputs = program->inputs();
  if (inputs.size() != 1 || hop == 0 ||
      (hop > 1 && std::ranges::max(inputs.front().shape) != hop)) {
    fail("model: the program does not take one row of samples; convert it with its --state, and ",
         "with --stft if it takes a spectrum");
  }
  if (program->output_size() == 0) fail("model: the program has no output but its states");
  const auto found = std::ranges::find(program->outputs(), hop, &FramePart::size);
  if (found == program->outputs().end()) return;
  sound = static_cast<int>(found->offset);
  // That is the most samples that can be left over after a block.
  lag = hop - std::gcd(hop, block_samples);
}

Player::Player(const raggedrnn_model& model, int block_samples, int knob_count)
    : wiring(model, block_samples, knob_count),
      block(block_samples),
      knobs(knob_count),
      outputs(detail::ceil_div(block_samples, wiring.hop) * wiring.steps * model.sizes.outputs),
      stream_(std::visit([](const auto& kind) { return Stream(kind); }, model.kind)),
      sizes_(model.sizes),
      inputs_(wiring.steps * sizes_.inputs),
      queue_(wiring.lag + block_samples),
      queued_(wiring.lag) {}

void Player::play() {
  frames = 0;
  began_to_fail = false;
  for (const float sample : block) {
    const auto place = inputs_.begin() + waiting * (1 + std::ssize(knobs));
    *place = sample;
    std::ranges::copy(knobs, place + 1);
    if (++waiting == wiring.hop) take_frame();
  }
  if (!wiring.sound) return;
  std::copy_n(queue_.begin(), block.size(), block.begin());
  std::shift_left(queue_.begin(), queue_.begin() + queued_, std::ssize(block));
  queued_ -= std::ssize(block);
}

void Player::take_frame() {
  const Index size = wiring.steps * sizes_.outputs;
  const std::span<float> y = std::span(outputs).subspan(frames++ * size, size);
  stream_.process({inputs_.data(), {wiring.steps, sizes_.inputs}},
                  {y.data(), {wiring.steps, sizes_.outputs}});
  waiting = 0;

  // A NaN would stay in the state for good. Some models give one on digital silence.
  const bool fails = !std::ranges::all_of(y, [](float value) { return std::isfinite(value); });
  if (fails) {
    std::ranges::fill(y, 0.0F);
    stream_.reset();
  }
  began_to_fail |= fails && !is_failing_;
  is_failing_ = fails;

  if (!wiring.sound) return;
  std::copy_n(y.begin() + *wiring.sound, wiring.hop, queue_.begin() + queued_);
  queued_ += wiring.hop;
}

}  // namespace raggedrnn::web
