// Takes floats from one file through a model to another, in blocks of uneven size, by C++ or by C.
//
//   blocks c|c++ MODEL.rrnn IN OUT
#include <array>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

#include "raggedrnn/c_api.h"
#include "raggedrnn/raggedrnn.h"

namespace rr = raggedrnn;

int main(int /*argc*/, char** argv) try {
  const rr::Rnn net = rr::load(argv[2]);
  rr::Stream stream(net, 1, {2});
  raggedrnn_model* model = nullptr;
  raggedrnn_stream* c_stream = nullptr;
  if (raggedrnn_model_load_file(argv[2], &model) != 0) return 1;
  if (raggedrnn_stream_create(model, 1, &c_stream) != 0) return 1;

  std::ifstream in(argv[3], std::ios::binary);
  std::ofstream out(argv[4], std::ios::binary);
  const rr::Index inputs = net.input_size(), outputs = net.output_size(), size = sizeof(float);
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
