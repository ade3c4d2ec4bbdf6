// The public models that hold one kind of cell.
#include "raggedrnn/gru.h"
#include "raggedrnn/lstm.h"
#include "views/errors.h"

namespace raggedrnn {
namespace {

std::vector<RnnLayer> as_rnn_layers(const std::vector<Layer>& layers) {
  std::vector<RnnLayer> result;
  result.reserve(layers.size());
  for (const Layer& layer : layers) result.push_back({layer.forward, layer.backward});
  return result;
}

std::vector<RnnLayer> only_lstms(std::vector<RnnLayer> layers) {
  for (std::size_t i = 0; i < layers.size(); ++i) {
    for (const auto* cell : {&layers[i].forward, &layers[i].backward}) {
      if (cell->has_value() && !std::holds_alternative<LstmCell>(**cell) &&
          !std::holds_alternative<Dense>(**cell)) {
        detail::fail("layer ", i, ": expected an LstmCell; use Rnn for other cells");
      }
    }
  }
  return layers;
}

}  // namespace

Gru::Gru(const std::vector<Layer>& layers, const GruOptions& options)
    : Rnn(as_rnn_layers(layers), options) {}

Lstm::Lstm(const std::vector<RnnLayer>& layers, const RnnOptions& options)
    : Rnn(only_lstms(layers), options) {}

}  // namespace raggedrnn
