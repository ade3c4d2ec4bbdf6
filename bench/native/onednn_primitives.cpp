#include "onednn_primitives.h"

#include <algorithm>
#include <type_traits>
#include <utility>

namespace bench::onednn {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;

constexpr auto kF32 = dnnl::memory::data_type::f32;

Desc rows_desc(const Grid& grid, Index width, Index stride) {
  const bool time_major = grid.layout == Layout::time_major;
  const Index step_stride = time_major ? grid.batch * stride : stride;
  const Index sequence_stride = time_major ? stride : grid.steps * stride;
  return {{grid.steps, grid.batch, width}, kF32, {step_stride, sequence_stride, 1}};
}

dnnl::rnn_direction direction_of(const Cells& cells) {
  if (cells.directions == 2) return dnnl::rnn_direction::bidirectional_concat;
  return cells.first_direction == 0 ? dnnl::rnn_direction::unidirectional_left2right
                                    : dnnl::rnn_direction::unidirectional_right2left;
}

}  // namespace

Call::Call(dnnl::primitive primitive, dnnl::stream stream)
    : primitive_(std::move(primitive)), stream_(std::move(stream)) {}

void Call::bind(int argument, const dnnl::memory& memory) {
  memories_.push_back(memory);
  arguments_.push_back({argument, memory.get()});
}

// The C++ wrapper would rebuild the argument list on every call. An OpenMP build of oneDNN has
// finished when this returns, so there is nothing to wait for.
void Call::operator()() const {
  dnnl::error::wrap_c_api(
      dnnl_primitive_execute(primitive_.get(), stream_.get(), static_cast<int>(arguments_.size()),
                             arguments_.data()),
      "could not execute a GRU primitive");
}

Primitives::Primitives(const Problem& problem, bool plain_weights)
    : problem_(problem), plain_weights_(plain_weights) {}

Call Primitives::prepare(const Cells& cells, const Grid& grid, const Operands& operands) {
  const dnnl::rnn_primitive_desc_base desc = describe(cells, grid, operands);
  implementations_.insert(desc.impl_info_str());

  Call call(dnnl::primitive(desc), stream_);
  call.bind(DNNL_ARG_SRC_LAYER, {desc.src_layer_desc(), engine_, operands.x});
  call.bind(DNNL_ARG_DST_LAYER, {desc.dst_layer_desc(), engine_, operands.y});
  if (operands.initial_state != nullptr) {
    call.bind(DNNL_ARG_SRC_ITER, {desc.src_iter_desc(), engine_, operands.initial_state});
  }
  if (operands.final_state != nullptr) {
    call.bind(DNNL_ARG_DST_ITER, {desc.dst_iter_desc(), engine_, operands.final_state});
  }
  call.bind(DNNL_ARG_WEIGHTS_LAYER,
            reordered(cells, &Cell::input_weights, desc.weights_layer_desc()));
  call.bind(DNNL_ARG_WEIGHTS_ITER,
            reordered(cells, &Cell::recurrent_weights, desc.weights_iter_desc()));
  call.bind(DNNL_ARG_BIAS, reordered(cells, &Cell::bias, desc.bias_desc()));
  call.bind(DNNL_ARG_SCRATCHPAD, scratchpad(desc.scratchpad_desc()));
  return call;
}

std::string Primitives::description() const {
  const dnnl::version_t& version = *dnnl::version();
  std::string text = "oneDNN " + std::to_string(version.major) + "." +
                     std::to_string(version.minor) + "." + std::to_string(version.patch);
  for (const std::string& implementation : implementations_) text += ", " + implementation;
  return text;
}

dnnl::rnn_primitive_desc_base Primitives::describe(const Cells& cells, const Grid& grid,
                                                   const Operands& operands) const {
  const Index width = problem_.input_size_of(cells.first_layer);
  const Index hidden = problem_.hidden_size;
  const auto weights = [&](Index rows) {
    return Desc({cells.layers, cells.directions, rows, 3, hidden}, kF32,
                plain_weights_ ? Tag::ldigo : Tag::any);
  };
  const auto state = [&](const float* data) {
    if (data == nullptr) return Desc();
    return Desc({cells.layers, cells.directions, grid.batch, hidden}, kF32, Tag::ldnc);
  };
  const Desc bias({cells.layers, cells.directions, problem_.cell(0, 0).bias.rows(), hidden}, kF32,
                  Tag::ldgo);
  dnnl::primitive_attr attributes;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);

  const auto make = [&]<class Gru>(std::type_identity<Gru>) -> dnnl::rnn_primitive_desc_base {
    return typename Gru::primitive_desc(
        engine_, dnnl::prop_kind::forward_inference, direction_of(cells),
        rows_desc(grid, width, width), state(operands.initial_state), weights(width),
        weights(hidden), bias, rows_desc(grid, cells.directions * hidden, operands.y_stride),
        state(operands.final_state), attributes);
  };
  return problem_.reset_after ? make(std::type_identity<dnnl::lbr_gru_forward>())
                              : make(std::type_identity<dnnl::gru_forward>());
}

dnnl::memory Primitives::reordered(const Cells& cells, Member member, const Desc& format) {
  for (const Reordered& known : reordered_) {
    if (known.cells == cells && known.member == member && known.memory.get_desc() == format) {
      return known.memory;
    }
  }
  dnnl::memory plain({format.get_dims(), kF32, member == &Cell::bias ? Tag::ldgo : Tag::ldigo},
                     engine_);
  auto* next = static_cast<float*>(plain.get_data_handle());
  for (Index layer = 0; layer < cells.layers; ++layer) {
    for (Index direction = 0; direction < cells.directions; ++direction) {
      const Matrix& values =
          problem_.cell(cells.first_layer + layer, cells.first_direction + direction).*member;
      next = std::copy_n(values.data(), values.size(), next);
    }
  }
  dnnl::memory memory(format, engine_);
  dnnl::reorder(plain, memory).execute(stream_, plain, memory);
  stream_.wait();
  reordered_.push_back({cells, member, memory});
  return memory;
}

dnnl::memory Primitives::scratchpad(const Desc& format) {
  if (format.get_size() > largest_scratchpad_.get_desc().get_size()) {
    largest_scratchpad_ = dnnl::memory(format, engine_);
    for (const dnnl::memory& view : scratchpads_) {
      view.set_data_handle(largest_scratchpad_.get_data_handle());
    }
  }
  return scratchpads_.emplace_back(format, engine_, largest_scratchpad_.get_data_handle());
}

}  // namespace bench::onednn
