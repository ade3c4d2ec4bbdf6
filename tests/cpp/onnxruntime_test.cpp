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
  onnxruntime::ThreadCensus census;
  onnxruntime::HostThreads host(nullptr, census);

  EXPECT_NO_THROW(output_of(gru, Floats(Index{500} * 64), std::vector<Index>{500}, {2, &host}));
  const std::unique_ptr<OrtStatus> status(onnxruntime::guarded([&] { host.finish(); }));
  ASSERT_NE(status, nullptr);
  EXPECT_EQ(status->code, ErrorCode::invalid_argument);
  EXPECT_EQ(status->message, "no pool");
}

TEST(ThreadCensus, FollowsTheThreadsThatComeAndSeldomAsksForMore) {
  onnxruntime::ThreadCensus census;
  const auto calls_cut_for = [&](int threads, int calls) {
    int right = 0;
    for (; calls > 0; --calls) {
      const int offer = census.next_offer();
      right += offer == threads ? 1 : 0;
      census.record(offer, std::min(offer, threads));
    }
    return right;
  };
  for (const int threads : {1, 6, 2, 1, 3}) {
    calls_cut_for(threads, 80);
    EXPECT_GE(calls_cut_for(threads, 100), 97) << threads;
  }
}

TEST(ThreadCensus, ACallThatIsTooSmallToShareUsesUpNoTrial) {
  onnxruntime::ThreadCensus census;
  for (int call = 0; call < 100; ++call) {
    ASSERT_EQ(census.next_offer(), 2);
    census.record(1, 1);
  }
}

}  // namespace
}  // namespace raggedrnn::test
