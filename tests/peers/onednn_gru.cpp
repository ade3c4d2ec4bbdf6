// Runs oneDNN's reset-before GRU over a ragged batch, in int8 or bf16.
//
//   onednn_gru int8|bf16 forward|reverse SCALE SHIFT C H LENGTH...
//
// Standard input holds f32 arrays back to back: W [C, 3H], U [H, 3H], the bias [3H], the weight
// scales [3H], and for each sequence its initial state [H] and its rows [LENGTH, C]. The states
// go to standard output, also as f32. In int8, rows and states are u8 codes.

#include <cstdio>
#include <dnnl.hpp>
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using dnnl::memory;
using Tag = memory::format_tag;
using Type = memory::data_type;

constexpr int kNoKernel = 77;  // The exit status when oneDNN lacks the mode on this CPU.
constexpr memory::dim kGates = 3;
constexpr int kScalePerColumn = (1 << 3) | (1 << 4);  // The axes g and o of ldigo.

struct Options {
  bool int8;
  dnnl::rnn_direction direction;
  float scale;
  float shift;
  memory::dim inputs;
  memory::dim hidden;
  std::vector<memory::dim> lengths;
};

Options parse(const std::vector<std::string>& words) {
  Options options{.int8 = words.at(0) == "int8",
                  .direction = words.at(1) == "reverse"
                                   ? dnnl::rnn_direction::unidirectional_right2left
                                   : dnnl::rnn_direction::unidirectional_left2right,
                  .scale = std::stof(words.at(2)),
                  .shift = std::stof(words.at(3)),
                  .inputs = std::stol(words.at(4)),
                  .hidden = std::stol(words.at(5)),
                  .lengths = {}};
  for (auto word = words.begin() + 6; word != words.end(); ++word) {
    options.lengths.push_back(std::stol(*word));
  }
  return options;
}

class Runner {
 public:
  explicit Runner(const Options& options)
      : options_(options),
        data_type_(options.int8 ? Type::u8 : Type::bf16),
        weight_type_(options.int8 ? Type::s8 : Type::bf16),
        w_(read({1, 1, options.inputs, kGates, options.hidden}, Tag::ldigo)),
        u_(read({1, 1, options.hidden, kGates, options.hidden}, Tag::ldigo)),
        bias_(read({1, 1, kGates, options.hidden}, Tag::ldgo)) {
    const memory scales = read({kGates * options.hidden}, Tag::a);
    if (!options.int8) return;
    const auto* first = static_cast<const float*>(scales.get_data_handle());
    attributes_.set_rnn_data_qparams(options.scale, options.shift);
    attributes_.set_rnn_weights_qparams(kScalePerColumn, {first, first + kGates * options.hidden});
  }

  void run_sequence(memory::dim length) {
    const memory h0 = read({1, 1, 1, options_.hidden}, Tag::ldnc);
    const memory x = read({length, 1, options_.inputs}, Tag::tnc);
    const memory::dims y_dims{length, 1, options_.hidden};
    const auto like = [](const memory& source, Type type, Tag tag) {
      return memory::desc(source.get_desc().get_dims(), type, tag);
    };
    const dnnl::gru_forward::primitive_desc gru(
        engine_, dnnl::prop_kind::forward_inference, options_.direction,
        like(x, data_type_, Tag::tnc), like(h0, data_type_, Tag::ldnc),
        like(w_, weight_type_, Tag::any), like(u_, weight_type_, Tag::any), bias_.get_desc(),
        {y_dims, data_type_, Tag::tnc}, {}, attributes_);

    const memory y(gru.dst_layer_desc(), engine_);
    dnnl::gru_forward(gru).execute(
        stream_, {{DNNL_ARG_SRC_LAYER, convert(x, gru.src_layer_desc())},
                  {DNNL_ARG_SRC_ITER, convert(h0, gru.src_iter_desc())},
                  {DNNL_ARG_WEIGHTS_LAYER, convert(w_, gru.weights_layer_desc(), attributes_)},
                  {DNNL_ARG_WEIGHTS_ITER, convert(u_, gru.weights_iter_desc(), attributes_)},
                  {DNNL_ARG_BIAS, bias_},
                  {DNNL_ARG_DST_LAYER, y}});
    write(convert(y, {y_dims, Type::f32, Tag::tnc}));
  }

 private:
  memory read(const memory::dims& dims, Tag tag) const {
    memory array({dims, Type::f32, tag}, engine_);
    if (std::fread(array.get_data_handle(), array.get_desc().get_size(), 1, stdin) != 1) {
      throw std::runtime_error("the input ends too early");
    }
    return array;
  }

  static void write(const memory& array) {
    if (std::fwrite(array.get_data_handle(), array.get_desc().get_size(), 1, stdout) != 1) {
      throw std::runtime_error("cannot write the output");
    }
  }

  memory convert(memory source, const memory::desc& format,
                 const dnnl::primitive_attr& attributes = {}) {
    memory result(format, engine_);
    dnnl::reorder(source, result, attributes).execute(stream_, source, result);
    stream_.wait();
    return result;
  }

  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive_attr attributes_;
  Options options_;
  Type data_type_;
  Type weight_type_;
  memory w_;  // Read from standard input in this order.
  memory u_;
  memory bias_;
};

}  // namespace

int main(int argc, char** argv) {
  try {
    const Options options = parse({argv + 1, argv + argc});
    Runner runner(options);
    for (const memory::dim length : options.lengths) runner.run_sequence(length);
    return 0;
  } catch (const dnnl::error& error) {
    std::cerr << error.what() << '\n';
    return error.status == dnnl_unimplemented ? kNoKernel : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
