// An execution provider that takes the standard GRU, LSTM and RNN nodes of an unchanged model.
#include <algorithm>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <tuple>

#include "onnxruntime/graph_node.h"
#include "onnxruntime/kernel.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

constexpr const char* kProviderName = "raggedrnn";

/// The versions of the three operators that we know. A later one is left alone.
constexpr int kFirstOpset = 7;
constexpr int kLastOpset = 22;

const EpApi& ep_api() noexcept {
  static const EpApi functions{graph_api().GetEpApi()};
  return functions;
}

struct ProvidedKernel : KernelImpl {
  ProvidedKernel(const Recipe& recipe, const NodeInfo& node)
      : KernelImpl{}, kernel(recipe, node, true) {
    version = kProviderVersion;
    compute = [](KernelImpl* self, OrtKernelContext* context) {
      return guarded([&] { static_cast<ProvidedKernel*>(self)->kernel.compute(context); });
    };
    release = [](KernelImpl* self) { delete static_cast<ProvidedKernel*>(self); };
  }

  Kernel kernel;
};

class Provider : public Ep {
 public:
  Provider(const OrtSessionOptions* options, const OrtLogger* logger);

  /// A kernel cannot read a list of activations, so it looks up what `claim` read from its node.
  KernelImpl* make_kernel(const OrtKernelInfo* info) const {
    const auto node_name = [&](auto... to) {
      return graph_api().KernelInfo_GetNodeName(info, to...);
    };
    Key key{text_from(node_name).value(), ""};
    std::size_t outputs = 0;
    check(graph_api().KernelInfo_GetOutputCount(info, &outputs));
    for (std::size_t i = 0; i < outputs; ++i) {
      key.second += text_from([&](auto... to) {
                      return graph_api().KernelInfo_GetOutputName(info, i, to...);
                    }).value();
    }
    const auto found = recipes_.find(key);
    if (found == recipes_.end()) {
      detail::fail("the runtime changed the node '", key.first,
                   "' after raggedrnn took it; use raggedrnn.onnx.session");
    }
    auto kernel = std::make_unique<ProvidedKernel>(found->second, NodeInfo(info));
    waiting_.erase(key);
    return kernel.release();
  }

 private:
  using Key = std::pair<std::string, std::string>;  ///< A node's name, and those of its outputs.

  void claim(const OrtGraph* graph, OrtEpGraphSupportInfo* support) {
    for (const GraphNode& node : GraphNode::all_of(graph)) {
      const auto* type = std::ranges::find(kOperatorNames, node.standard_type());
      if (type == kOperatorNames.end()) continue;
      try {
        vet(static_cast<Kind>(type - kOperatorNames.begin()), node, support);
        check(ep_api().EpGraphSupportInfo_AddSingleNode(support, node.get()));
      } catch (const std::invalid_argument& reason) {
        warn("raggedrnn leaves the " + node.standard_type() + " node '" + node.name() +
             "' to ONNX Runtime: " + reason.what());
      }
    }
  }

  /// Throws the reason to leave a node.
  void vet(Kind kind, const GraphNode& node, OrtEpGraphSupportInfo* support) {
    const OrtKernelDef* kernel = nullptr;
    check(ep_api().EpGraphSupportInfo_LookUpKernel(support, node.get(), &kernel));
    if (kernel == nullptr) detail::fail("its operator set is not supported");
    const Recipe recipe(kind, node, precision_);
    const auto weights =
        NodeWeights::from([&](Input input, const char* role) { return node.weights(input, role); });
    std::shared_ptr<const PackedNode> packed = packed_node(recipe, weights);
    const Key key{node.name(), node.output_names()};
    if (recipes_.try_emplace(key, recipe).first->second != recipe) {
      detail::fail("another node has its name and other attributes");
    }
    waiting_.insert({key, std::move(packed)});
  }

  void warn(const std::string& message) {
    static constexpr PathCharacter kNoFile[1] = {};
    if (!warnings_.insert(message).second) return;  // The runtime may ask more than once.
    check(
        graph_api().Logger_LogMessage(logger_, Severity::warning, message.c_str(), kNoFile, 0, ""));
  }

  const OrtLogger* logger_;
  Precision precision_;
  std::map<Key, Recipe> recipes_;
  /// What `claim` has packed, kept for each node's kernel so that it need not be packed again.
  mutable std::multimap<Key, std::shared_ptr<const PackedNode>> waiting_;
  std::set<std::string> warnings_;
};

OrtStatus* create_provided_kernel(void* /*state*/, const OrtKernelInfo* info, KernelImpl** kernel) {
  return guarded([&] {
    const Ep* provider = nullptr;
    check(ep_api().KernelInfo_GetEp(info, &provider));
    *kernel = static_cast<const Provider*>(provider)->make_kernel(info);
  });
}

void add_kernel(OrtKernelRegistry* registry, const char* type) {
  OrtKernelDefBuilder* builder = nullptr;
  check(ep_api().CreateKernelDefBuilder(&builder));
  const std::unique_ptr<OrtKernelDefBuilder, void (*)(OrtKernelDefBuilder*)> owned_builder(
      builder, ep_api().ReleaseKernelDefBuilder);
  check(ep_api().KernelDefBuilder_SetOperatorType(builder, type));
  check(ep_api().KernelDefBuilder_SetDomain(builder, ""));
  check(ep_api().KernelDefBuilder_SetSinceVersion(builder, kFirstOpset, kLastOpset));
  check(ep_api().KernelDefBuilder_SetExecutionProvider(builder, kProviderName));
  OrtKernelDef* definition = nullptr;
  check(ep_api().KernelDefBuilder_Build(builder, &definition));
  const std::unique_ptr<OrtKernelDef, void (*)(OrtKernelDef*)> owned(definition,
                                                                     ep_api().ReleaseKernelDef);
  check(ep_api().KernelRegistry_AddKernel(registry, definition, create_provided_kernel, nullptr));
}

/// It must outlive every provider, so it is made once and kept.
const OrtKernelRegistry* shared_registry() {
  static const OrtKernelRegistry* const shared = [] {
    OrtKernelRegistry* created = nullptr;
    check(ep_api().CreateKernelRegistry(&created));
    for (const char* type : kOperatorNames) add_kernel(created, type);
    return created;
  }();
  return shared;
}

Provider::Provider(const OrtSessionOptions* options, const OrtLogger* logger)
    : Ep{}, logger_(logger), precision_(precision_named(text_from([&](auto... to) {
        return graph_api().GetSessionConfigEntry(options, "ep.raggedrnn.precision", to...);
      }))) {
  version = kProviderVersion;
  name = [](const Ep*) { return kProviderName; };
  claim_nodes = [](Ep* self, const OrtGraph* graph, OrtEpGraphSupportInfo* support) {
    return guarded([&] { static_cast<Provider*>(self)->claim(graph, support); });
  };
  kernel_registry = [](Ep*, const OrtKernelRegistry** registry) {
    return guarded([&] { *registry = shared_registry(); });
  };
}

OrtStatus* offer_the_cpu(EpFactory* factory, EpFactory::Devices devices, std::size_t count,
                         OrtEpDevice** offered, std::size_t most, std::size_t* offered_count) {
  *offered_count = 0;
  for (const OrtHardwareDevice* device : std::span(devices, count)) {
    if (most == 0 || graph_api().HardwareDevice_Type(device) != DeviceType::cpu) continue;
    *offered_count = 1;
    return ep_api().CreateEpDevice(factory, device, nullptr, nullptr, offered);
  }
  return nullptr;
}

/// For an entry that must exist, and whose last argument receives something that we do not have.
constexpr auto kGiveNothing = [](auto... arguments) -> OrtStatus* {
  *std::get<sizeof...(arguments) - 1>(std::tuple(arguments...)) = {};
  return nullptr;
};

EpFactory describe_factory() {
  EpFactory factory{};
  factory.version = kProviderVersion;
  factory.name = factory.vendor = [](const EpFactory*) { return kProviderName; };
  factory.vendor_id = [](const EpFactory*) { return 0U; };
  factory.version_text = [](const EpFactory*) { return RAGGEDRNN_VERSION; };
  factory.supported_devices = offer_the_cpu;
  factory.create_ep = [](EpFactory*, EpFactory::Devices, const OrtKeyValuePairs* const*,
                         std::size_t, const OrtSessionOptions* options, const OrtLogger* logger,
                         Ep** provider) {
    return guarded([&] { *provider = new Provider(options, logger); });
  };
  factory.release_ep = [](EpFactory*, Ep* provider) { delete static_cast<Provider*>(provider); };
  factory.check_compiled = kGiveNothing;
  factory.create_allocator = kGiveNothing;
  factory.create_transfer = kGiveNothing;
  factory.create_stream = kGiveNothing;
  factory.release_allocator = [](EpFactory*, OrtAllocator*) {};
  factory.has_streams = [](const EpFactory*) { return false; };
  return factory;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the runtime chooses the names.
extern "C" RAGGEDRNN_EXPORT OrtStatus* CreateEpFactories(const char* /*name*/, const ApiBase* base,
                                                         const OrtLogger* /*logger*/,
                                                         EpFactory** factories, std::size_t most,
                                                         std::size_t* count) {
  const OrtApi* table = base->get_api(kProviderVersion);
  if (table == nullptr) {
    return refuse_runtime(*base,
                          "raggedrnn's provider needs ONNX Runtime 1.24 or later; use "
                          "raggedrnn.onnx.session, or a file from raggedrnn convert");
  }
  set_api(table);
  static EpFactory factory = describe_factory();
  *count = std::min<std::size_t>(most, 1);
  std::fill_n(factories, *count, &factory);
  return nullptr;
}

extern "C" RAGGEDRNN_EXPORT OrtStatus* ReleaseEpFactory(EpFactory* /*factory*/) { return nullptr; }
// NOLINTEND(readability-identifier-naming)

}  // namespace raggedrnn::onnxruntime
