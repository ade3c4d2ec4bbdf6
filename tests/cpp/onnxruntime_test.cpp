// The plug-in's use of ONNX Runtime's threads, against a stand-in for the runtime.
#include <array>

#include "onnxruntime/host_threads.h"
#include "support.h"

struct OrtStatus {
  raggedrnn::onnxruntime::ErrorCode code;
  std::string message;
};

namespace raggedrnn::test {
namespace {

using onnxruntime::ErrorCode;

/// A runtime whose pool always fails.
const OrtApi* failing_runtime() {
  static std::array<void (*)(), 512> table;
  onnxruntime::Api api{reinterpret_cast<const OrtApi*>(table.data())};
  api.CreateStatus = [](ErrorCode code, const char* text) { return new OrtStatus{code, text}; };
  api.GetErrorCode = [](const OrtStatus* status) { return status->code; };
  api.GetErrorMessage = [](const OrtStatus* status) { return status->message.c_str(); };
  api.ReleaseStatus = [](OrtStatus* status) { delete status; };
  api.KernelContext_ParallelFor = [](auto...) {
    return new OrtStatus{ErrorCode::invalid_argument, "no pool"};
  };
#define PUT_IN_TABLE(slot, name, signature) table[slot] = reinterpret_cast<void (*)()>(api.name);
  RAGGEDRNN_ORT_FUNCTIONS(PUT_IN_TABLE)
#undef PUT_IN_TABLE
  return api.table;
}

TEST(HostThreads, AFailedPoolBecomesTheRuntimesOwnStatusAndThrowsNothingThroughTheEngine) {
  onnxruntime::set_api(failing_runtime());
  std::mt19937 random(1);
  const RandomCell cell(random, 64, 32, Reset::after);
  const Gru gru({{cell.view(), cell.view()}, {cell.view(), cell.view()}});
  std::atomic<int> most_seen = 1;
  onnxruntime::HostThreads host(nullptr, most_seen);

  EXPECT_NO_THROW(output_of(gru, Floats(Index{500} * 64), std::vector<Index>{500}, {2, &host}));
  const std::unique_ptr<OrtStatus> status(onnxruntime::guarded([&] { host.finish(); }));
  ASSERT_NE(status, nullptr);
  EXPECT_EQ(status->code, ErrorCode::invalid_argument);
  EXPECT_EQ(status->message, "no pool");
}

}  // namespace
}  // namespace raggedrnn::test
