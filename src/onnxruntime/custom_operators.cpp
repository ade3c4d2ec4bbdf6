// The entry point that ONNX Runtime looks for in a custom-operator library.
#include "onnxruntime/api.h"
#include "onnxruntime/kernel.h"

namespace raggedrnn::onnxruntime {
namespace {

/// There is no shape inference: with an optional input left out, that callback crashes ONNX Runtime
/// 1.20. The converter writes the shapes into the model instead.
template <Kind kKind>
CustomOp describe() {
  using Op = CustomOp::Self;
  CustomOp op{};
  op.version = kApiVersion;
  op.name = [](Op) { return kOperatorNames[static_cast<int>(kKind)]; };
  op.provider = [](Op) { return "CPUExecutionProvider"; };
  op.first_version = [](Op) { return 1; };
  op.last_version = [](Op) { return kDomainVersion; };

  op.input_count = [](Op) -> std::size_t { return 1 + (kKind == Kind::lstm ? kP : kInitialH); };
  op.input_type = [](Op, std::size_t index) {
    return index == kSequenceLens ? ElementType::i32 : ElementType::f32;
  };
  op.input_presence = [](Op, std::size_t index) {
    return index < kB ? Presence::required : Presence::optional;
  };
  op.input_memory = [](Op, std::size_t) { return MemoryType::ordinary; };
  op.output_count = [](Op) -> std::size_t { return 1 + (kKind == Kind::lstm ? kFinalC : kFinalH); };
  op.output_type = [](Op, std::size_t) { return ElementType::f32; };
  op.output_presence = [](Op, std::size_t) { return Presence::optional; };

  op.create_kernel = [](Op, const OrtApi*, const OrtKernelInfo* info, void** kernel) {
    return guarded([&] {
      const NodeInfo node(info);
      *kernel =
          new Kernel(Recipe(kKind, node), node, node.integer("pack_on_first_run").value_or(0) != 0);
    });
  };
  op.compute = [](void* kernel, OrtKernelContext* context) {
    return guarded([&] { static_cast<Kernel*>(kernel)->compute(context); });
  };
  op.destroy_kernel = [](void* kernel) { delete static_cast<Kernel*>(kernel); };
  return op;
}

/// Sessions refer to the domain for as long as they live, so it is made once and kept.
OrtCustomOpDomain* domain() {
  static const std::array operators{describe<Kind::gru>(), describe<Kind::lstm>(),
                                    describe<Kind::rnn>()};
  static OrtCustomOpDomain* const shared = [] {
    OrtCustomOpDomain* created = nullptr;
    check(api().CreateCustomOpDomain("ai.raggedrnn", &created));
    for (const CustomOp& op : operators) check(api().CustomOpDomain_Add(created, &op));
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
extern "C" RAGGEDRNN_EXPORT OrtStatus* RegisterCustomOps(
    OrtSessionOptions* options, const raggedrnn::onnxruntime::ApiBase* base) {
  using namespace raggedrnn::onnxruntime;
  const OrtApi* table = base->get_api(kApiVersion);
  if (table == nullptr) return refuse_runtime(*base, "raggedrnn needs ONNX Runtime 1.20 or later");
  set_api(table);
  return guarded([&] { register_in(options); });
}
