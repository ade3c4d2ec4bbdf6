// The entry point that ONNX Runtime looks for in a custom-operator library.
#include "onnxruntime/api.h"
#include "onnxruntime/gru_kernel.h"

namespace raggedrnn::onnxruntime {
namespace {

/// There is no shape inference: with an optional input left out, that callback crashes ONNX Runtime
/// 1.20. The converter writes the shapes into the model instead.
OrtCustomOp describe_gru() {
  using Op = const OrtCustomOp*;
  OrtCustomOp op{};
  op.version = kApiVersion;
  op.GetName = [](Op) { return "GRU"; };
  op.GetExecutionProviderType = [](Op) { return "CPUExecutionProvider"; };
  op.GetStartVersion = op.GetEndVersion = [](Op) { return 1; };

  op.GetInputTypeCount = [](Op) -> std::size_t { return kInputs; };
  op.GetInputType = [](Op, std::size_t index) {
    return index == kSequenceLens ? ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32
                                  : ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  };
  op.GetInputCharacteristic = [](Op, std::size_t index) {
    return index < kB ? INPUT_OUTPUT_REQUIRED : INPUT_OUTPUT_OPTIONAL;
  };
  op.GetInputMemoryType = [](Op, std::size_t) { return OrtMemTypeDefault; };
  op.GetOutputTypeCount = [](Op) -> std::size_t { return kOutputs; };
  op.GetOutputType = [](Op, std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; };
  op.GetOutputCharacteristic = [](Op, std::size_t) { return INPUT_OUTPUT_OPTIONAL; };

  op.CreateKernelV2 = [](Op, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
    return guarded([&] { *kernel = new GruKernel(NodeInfo(info)); });
  };
  op.KernelComputeV2 = [](void* kernel, OrtKernelContext* context) {
    return guarded([&] { static_cast<GruKernel*>(kernel)->compute(context); });
  };
  op.KernelDestroy = [](void* kernel) { delete static_cast<GruKernel*>(kernel); };
  return op;
}

/// Sessions refer to the domain for as long as they live, so it is made once and kept.
OrtCustomOpDomain* domain() {
  static const OrtCustomOp gru = describe_gru();
  static OrtCustomOpDomain* const shared = [] {
    OrtCustomOpDomain* created = nullptr;
    check(api().CreateCustomOpDomain("ai.raggedrnn", &created));
    check(api().CustomOpDomain_Add(created, &gru));
    return created;
  }();
  return shared;
}

/// The runtime refuses a domain that was added twice, so the options are marked.
void register_in(OrtSessionOptions* options) {
  constexpr const char* kMark = "raggedrnn.registered";
  int registered = 0;
  check(api().HasSessionConfigEntry(options, kMark, &registered));
  if (registered != 0) return;
  check(api().AddCustomOpDomain(options, domain()));
  check(api().AddSessionConfigEntry(options, kMark, "1"));
}

}  // namespace
}  // namespace raggedrnn::onnxruntime

// NOLINTNEXTLINE(readability-identifier-naming): the runtime chooses the name.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  using namespace raggedrnn::onnxruntime;
  const OrtApi* table = base->GetApi(kApiVersion);
  if (table == nullptr) {
    return base->GetApi(1)->CreateStatus(ORT_FAIL, "raggedrnn needs ONNX Runtime 1.20 or later");
  }
  set_api(*table);
  return guarded([&] { register_in(options); });
}
