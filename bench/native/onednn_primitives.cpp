#include "onednn_primitives.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

namespace bench::onednn {
namespace {

Desc rows_desc(const Grid& grid, Type type, Index width, Index stride) {
  const bool time_major = grid.layout == Layout::time_major;
  const Index step_stride = time_major ? grid.batch * stride : stride;
  const Index sequence_stride = time_major ? stride : grid.steps * stride;
  return {{grid.steps, grid.batch, width}, data_type(type), {step_stride, sequence_stride, 1}};
}

dnnl::rnn_direction direction_of(const Cells& cells) {
  if (cells.directions == 2) return dnnl::rnn_direction::bidirectional_concat;
  return cells.first_direction == 0 ? dnnl::rnn_direction::unidirectional_left2right
                                    : dnnl::rnn_direction::unidirectional_right2left;
}

/// In the order in which a primitive stores them.
std::vector<const Cell*> select(const Problem& problem, const Cells& cells) {
  std::vector<const Cell*> selected;
  for (Index layer = 0; layer < cells.layers; ++layer) {
    for (Index direction = 0; direction < cells.directions; ++direction) {
      selected.push_back(
          &problem.cell(cells.first_layer + layer, cells.first_direction + direction));
    }
  }
  return selected;
}

/// 127 over the largest magnitude in each of the columns. All of a primitive's matrices share
/// it.
std::vector<float> weight_scales(const Problem& problem, const Cells& cells) {
  std::vector<float> scales(static_cast<std::size_t>(problem.gates() * problem.hidden_size), 1e12F);
  for (const Cell* cell : select(problem, cells)) {
    for (const Matrix* weights : {&cell->input_weights, &cell->recurrent_weights}) {
      for (Index row = 0; row < weights->rows(); ++row) {
        std::ranges::transform(
            scales, std::span(weights->row(row), scales.size()), scales.begin(),
            [](float scale, float w) { return std::min(scale, 127 / std::abs(w)); });
      }
    }
  }
  return scales;
}

}  // namespace

Primitives::Primitives(const Problem& problem, Type type, bool plain_weights)
    : problem_(problem), type_(type), plain_weights_(plain_weights) {}

Call Primitives::prepare(const Cells& cells, const Grid& grid, const Operands& operands) {
  const dnnl::rnn_primitive_desc_base desc = describe(cells, grid, operands);
  implementations_.insert(desc.impl_info_str());

  Call call(dnnl::primitive(desc), stream_);
  call.bind(DNNL_ARG_SRC_LAYER, {desc.src_layer_desc(), engine_, operands.x.data()});
  call.bind(DNNL_ARG_DST_LAYER, {desc.dst_layer_desc(), engine_, operands.y.data()});
  for (const auto& [argument, data] : {std::pair(DNNL_ARG_SRC_ITER, operands.initial.h),
                                       std::pair(DNNL_ARG_SRC_ITER_C, operands.initial.c),
                                       std::pair(DNNL_ARG_DST_ITER, operands.final.h),
                                       std::pair(DNNL_ARG_DST_ITER_C, operands.final.c)}) {
    if (!data) continue;
    call.bind(argument, {desc.query_md(dnnl::query::exec_arg_md, argument), engine_, data.data()});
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
  std::string text = name_and_version();
  for (const std::string& implementation : implementations_) text += ", " + implementation;
  return text;
}

dnnl::rnn_primitive_desc_base Primitives::describe(const Cells& cells, const Grid& grid,
                                                   const Operands& operands) {
  const Index width = problem_.input_size_of(cells.first_layer);
  const Index hidden = problem_.hidden_size;
  const auto weights = [&](Index rows) {
    return Desc({cells.layers, cells.directions, rows, problem_.gates(), hidden},
                type_ == Type::u8 ? DataType::s8 : data_type(type_),
                plain_weights_ ? Tag::ldigo : Tag::any);
  };
  const auto state = [&](Elements data) {
    if (!data) return Desc();
    return Desc({cells.layers, cells.directions, grid.batch, hidden}, data_type(data.type()),
                Tag::ldnc);
  };
  const Desc bias({cells.layers, cells.directions, problem_.cell(0, 0).bias.rows(), hidden},
                  DataType::f32, Tag::ldgo);

  const Desc x = rows_desc(grid, type_, width, width);
  const Desc y = rows_desc(grid, type_, cells.directions * hidden, operands.y_stride);
  const auto& [initial, final] = std::tie(operands.initial, operands.final);
  constexpr auto kInference = dnnl::prop_kind::forward_inference;

  if (problem_.kind == Kind::lstm) {
    return dnnl::lstm_forward::primitive_desc(engine_, kInference, direction_of(cells), x,
                                              state(initial.h), state(initial.c), weights(width),
                                              weights(hidden), bias, y, state(final.h),
                                              state(final.c), attributes(cells));
  }
  const auto make = [&]<class Gru>(std::type_identity<Gru>) -> dnnl::rnn_primitive_desc_base {
    return typename Gru::primitive_desc(engine_, kInference, direction_of(cells), x,
                                        state(initial.h), weights(width), weights(hidden), bias, y,
                                        state(final.h), attributes(cells));
  };
  return problem_.kind == Kind::reset_after ? make(std::type_identity<dnnl::lbr_gru_forward>())
                                            : make(std::type_identity<dnnl::gru_forward>());
}

dnnl::primitive_attr Primitives::attributes(const Cells& cells) {
  dnnl::primitive_attr result;
  result.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  if (type_ == Type::u8) {
    constexpr int kGateAndUnitAxes = 1 << 3 | 1 << 4;
    std::vector<float>& scales = weight_scales_[cells];
    if (scales.empty()) scales = weight_scales(problem_, cells);
    result.set_rnn_data_qparams(kCodeScale, kCodeZero);
    result.set_rnn_weights_qparams(kGateAndUnitAxes, scales);
  }
  return result;
}

dnnl::memory Primitives::reordered(const Cells& cells, Member member, const Desc& format) {
  for (const Reordered& known : reordered_) {
    if (known.cells == cells && known.member == member && known.memory.get_desc() == format) {
      return known.memory;
    }
  }
  dnnl::memory plain(
      {format.get_dims(), DataType::f32, member == &Cell::bias ? Tag::ldgo : Tag::ldigo}, engine_);
  auto* next = static_cast<float*>(plain.get_data_handle());
  for (const Cell* cell : select(problem_, cells)) {
    next = std::copy_n((cell->*member).data(), (cell->*member).size(), next);
  }
  dnnl::primitive_attr scaling;
  if (format.get_data_type() == DataType::s8) {
    scaling = attributes(cells);
    scaling.set_scratchpad_mode(dnnl::scratchpad_mode::library);
  }
  dnnl::memory memory(format, engine_);
  dnnl::reorder(plain, memory, scaling).execute(stream_, plain, memory);
  stream_.wait();
  reordered_.push_back({cells, member, memory});
  return memory;
}

dnnl::memory Primitives::scratchpad(const Desc& format) {
  if (format.get_size() > largest_scratchpad_.get_desc().get_size()) {
    largest_scratchpad_ = dnnl::memory(format, engine_);
    std::memset(largest_scratchpad_.get_data_handle(), 0, format.get_size());  // Takes the faults.
    for (const dnnl::memory& view : scratchpads_) {
      view.set_data_handle(largest_scratchpad_.get_data_handle());
    }
  }
  return scratchpads_.emplace_back(format, engine_, largest_scratchpad_.get_data_handle());
}

}  // namespace bench::onednn
