// Takes floats from one file through a model to another, in blocks of uneven size, by C++ or by C.
//
//   blocks c|c++ MODEL.rrnn IN OUT
//
// A program's file must have a name that ends in program.rrnn.
#include <array>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "raggedrnn/c_api.h"
#include "raggedrnn/raggedrnn.h"

namespace rr = raggedrnn;

int main(int /*argc*/, char** argv) try {
  const auto stream_of = [](const auto& loaded) { return rr::Stream(loaded, 1, {2}); };
  const bool is_program = std::string(argv[2]).ends_with("program.rrnn");
  rr::Stream stream =
      is_program ? stream_of(rr::load_program(argv[2])) : stream_of(rr::load(argv[2]));
  raggedrnn_model* model = nullptr;
  raggedrnn_stream* c_stream = nullptr;
  if (raggedrnn_model_load_file(argv[2], &model) != 0) return 1;
  if (raggedrnn_stream_create(model, 1, &c_stream) != 0) return 1;

  std::ifstream in(argv[3], std::ios::binary);
  std::ofstream out(argv[4], std::ios::binary);
  const auto inputs = static_cast<rr::Index>(raggedrnn_model_input_size(model));
  const auto outputs = static_cast<rr::Index>(raggedrnn_model_output_size(model));
  const rr::Index size = sizeof(float);
  std::vector<float> x(1000 * inputs), y(1000 * outputs);
  for (std::size_t call = 0; in; ++call) {
    const std::array<rr::Index, 5> blocks{1, 0, 7, 64, 1000};
    in.read(reinterpret_cast<char*>(x.data()), blocks[call % blocks.size()] * inputs * size);
    const rr::Index steps = in.gcount() / (inputs * size);
    if (argv[1] != std::string("c")) {
      stream.process({x.data(), {steps, inputs}}, {y.data(), {steps, outputs}});
    } else if (raggedrnn_stream_process(c_stream, x.data(), y.data(), steps) != 0) {
      return 1;
    }
    out.write(reinterpret_cast<const char*>(y.data()), steps * outputs * size);
  }
  raggedrnn_stream_free(c_stream);
  raggedrnn_model_free(model);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
