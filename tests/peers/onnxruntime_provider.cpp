// Uses the provider as docs/onnx.md shows: prints who runs each node of a model, and its last
// output.
//
//   onnxruntime_provider PLUGIN MODEL      The model has an input X [9, 3, 5] and an output Y.
#include <onnxruntime/core/session/onnxruntime_cxx_api.h>

#include <array>
#include <iostream>
#include <string>
#include <unordered_map>
#include <vector>

int main(int /*argc*/, char** argv) try {
  Ort::Env environment;
  Ort::SessionOptions options;
  environment.RegisterExecutionProviderLibrary("raggedrnn", argv[1]);
  std::vector<Ort::ConstEpDevice> ours;
  for (auto device : environment.GetEpDevices()) {
    if (device.EpName() == std::string("raggedrnn")) ours.push_back(device);
  }
  const std::unordered_map<std::string, std::string> settings{{"precision", "int8"}};
  options.AppendExecutionProvider_V2(environment, ours, settings);
  options.AddConfigEntry("session.record_ep_graph_assignment_info", "1");
  Ort::Session session(environment, argv[2], options);
  for (const auto& part : session.GetEpGraphAssignmentInfo()) std::cout << part.GetEpName() << '\n';

  const std::array<int64_t, 3> shape{9, 3, 5};
  std::vector<float> x(135, 1);
  const auto memory = Ort::MemoryInfo::CreateCpu(OrtArenaAllocator, OrtMemTypeDefault);
  const auto input = Ort::Value::CreateTensor(memory, x.data(), x.size(), shape.data(), 3);
  const std::array names{"X", "Y"};
  for (int run = 0; run < 3; ++run) {  // A kernel changes in its first two.
    const auto outputs = session.Run(Ort::RunOptions(), names.data(), &input, 1, &names[1], 1);
    const std::size_t count = outputs[0].GetTensorTypeAndShapeInfo().GetElementCount();
    if (run == 2) std::cout << outputs[0].GetTensorData<float>()[count - 1] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
