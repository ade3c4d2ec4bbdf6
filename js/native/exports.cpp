// What the JavaScript calls besides the C interface. These are private to the package.
#include <emscripten/em_macros.h>

#include "api/c_errors.h"
#include "matrix/arithmetic.h"
#include "player.h"

using raggedrnn::web::Player;

extern "C" {

EMSCRIPTEN_KEEPALIVE bool model_is_program(const raggedrnn_model* model) {
  return std::holds_alternative<raggedrnn::Program>(model->kind);
}

EMSCRIPTEN_KEEPALIVE const char* model_precision(const raggedrnn_model* model) {
  const auto precision = std::visit([](const auto& kind) { return kind.precision(); }, model->kind);
  return raggedrnn::detail::kPrecisionNames[static_cast<int>(precision)].data();  // A literal.
}

EMSCRIPTEN_KEEPALIVE int player_create(const raggedrnn_model* model, int block_samples, int knobs,
                                       Player** player) {
  return raggedrnn::c_api::create("player", player,
                                  [&] { return Player(*model, block_samples, knobs); });
}

EMSCRIPTEN_KEEPALIVE void player_free(Player* player) { delete player; }
EMSCRIPTEN_KEEPALIVE void player_play(Player* player) { player->play(); }
EMSCRIPTEN_KEEPALIVE void player_reset(Player* player) { player->reset(); }

EMSCRIPTEN_KEEPALIVE int player_hop(Player* player) { return player->wiring.hop; }
EMSCRIPTEN_KEEPALIVE int player_lag(Player* player) { return player->wiring.lag; }
EMSCRIPTEN_KEEPALIVE int player_sound(Player* player) { return player->wiring.sound.value_or(-1); }
EMSCRIPTEN_KEEPALIVE float* player_block(Player* player) { return player->block.data(); }
EMSCRIPTEN_KEEPALIVE float* player_knobs(Player* player) { return player->knobs.data(); }
EMSCRIPTEN_KEEPALIVE float* player_outputs(Player* player) { return player->outputs.data(); }
EMSCRIPTEN_KEEPALIVE int player_frames(Player* player) { return player->frames; }
EMSCRIPTEN_KEEPALIVE int player_waiting(Player* player) { return player->waiting; }
EMSCRIPTEN_KEEPALIVE bool player_began_to_fail(Player* player) { return player->began_to_fail; }
}
