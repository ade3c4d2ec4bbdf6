// What an execution provider needs beyond abi.h, and is checked in the same way.
#pragma once

#include "onnxruntime/abi.h"

struct OrtAllocator;
struct OrtDataTransferImpl;
struct OrtEpApi;
struct OrtEpDevice;
struct OrtEpGraphSupportInfo;
struct OrtGraph;
struct OrtHardwareDevice;
struct OrtKernelDef;
struct OrtKernelDefBuilder;
struct OrtKernelRegistry;
struct OrtKeyValuePairs;
struct OrtLogger;
struct OrtMemoryDevice;
struct OrtMemoryInfo;
struct OrtNode;
struct OrtOpAttr;
struct OrtSyncStreamImpl;
struct OrtValueInfo;

namespace raggedrnn::onnxruntime {

/// The first version in which a library can supply kernels for standard operators.
inline constexpr std::uint32_t kProviderVersion = 24;

// NOLINTBEGIN(performance-enum-size): C's enumerations are as wide as int.
enum class AttributeType : int { integer = 1, real = 3, reals = 4, text = 5, texts = 6 };
enum class DeviceType : int { cpu = 0 };
enum class Severity : int { warning = 2 };
enum class Compatibility : int { not_applicable = 0 };
// NOLINTEND(performance-enum-size)

#ifdef _WIN32
using PathCharacter = wchar_t;
#else
using PathCharacter = char;
#endif

using Unused = void (*)();

struct KernelImpl {
  std::uint32_t version;
  std::uint32_t flags;
  OrtStatus* (*compute)(KernelImpl*, OrtKernelContext*);
  void (*release)(KernelImpl*);
  Unused packing[2];
};

using CreateKernel = OrtStatus* (*)(void* state, const OrtKernelInfo*, KernelImpl**);

/// A provider within one session.
struct Ep {
  std::uint32_t version;
  const char* (*name)(const Ep*);
  OrtStatus* (*claim_nodes)(Ep*, const OrtGraph*, OrtEpGraphSupportInfo*);
  Unused compiling_and_streams[10];
  OrtStatus* (*kernel_registry)(Ep*, const OrtKernelRegistry**);
  Unused is_concurrent;
};

struct EpFactory {
  using Devices = const OrtHardwareDevice* const*;

  std::uint32_t version;
  const char* (*name)(const EpFactory*);
  const char* (*vendor)(const EpFactory*);
  OrtStatus* (*supported_devices)(EpFactory*, Devices, std::size_t count, OrtEpDevice** supported,
                                  std::size_t most, std::size_t* supported_count);
  OrtStatus* (*create_ep)(EpFactory*, Devices, const OrtKeyValuePairs* const*, std::size_t,
                          const OrtSessionOptions*, const OrtLogger*, Ep**);
  void (*release_ep)(EpFactory*, Ep*);
  std::uint32_t (*vendor_id)(const EpFactory*);
  const char* (*version_text)(const EpFactory*);
  OrtStatus* (*check_compiled)(EpFactory*, Devices, std::size_t, const char*, Compatibility*);
  OrtStatus* (*create_allocator)(EpFactory*, const OrtMemoryInfo*, const OrtKeyValuePairs*,
                                 OrtAllocator**);
  void (*release_allocator)(EpFactory*, OrtAllocator*);
  OrtStatus* (*create_transfer)(EpFactory*, OrtDataTransferImpl**);
  bool (*has_streams)(const EpFactory*);
  OrtStatus* (*create_stream)(EpFactory*, const OrtMemoryDevice*, const OrtKeyValuePairs*,
                              OrtSyncStreamImpl**);
  Unused diagnostics_and_domains[4];
};

// clang-format off
/// More of the OrtApi.
#define RAGGEDRNN_ORT_GRAPH_FUNCTIONS(X) \
  X(60, GetTensorElementType, OrtStatus*(const OrtTensorTypeAndShapeInfo*, ElementType*)) \
  X(231, KernelInfo_GetOutputCount, OrtStatus*(const OrtKernelInfo*, std::size_t*)) \
  X(233, KernelInfo_GetOutputName, OrtStatus*(const OrtKernelInfo*, std::size_t, char*, std::size_t*)) \
  X(238, GetSessionConfigEntry, OrtStatus*(const OrtSessionOptions*, const char*, char*, std::size_t*)) \
  X(244, KernelInfo_GetNodeName, OrtStatus*(const OrtKernelInfo*, char*, std::size_t*)) \
  X(247, Logger_LogMessage, \
    OrtStatus*(const OrtLogger*, Severity, const char*, const PathCharacter*, int, const char*)) \
  X(272, ReadOpAttr, OrtStatus*(const OrtOpAttr*, AttributeType, void*, std::size_t, std::size_t*)) \
  X(289, GetValueInfoName, OrtStatus*(const OrtValueInfo*, const char**)) \
  X(307, HardwareDevice_Type, DeviceType(const OrtHardwareDevice*)) \
  X(317, GetEpApi, const OrtEpApi*()) \
  X(326, ValueInfo_GetInitializerValue, OrtStatus*(const OrtValueInfo*, const OrtValue**)) \
  X(331, ValueInfo_IsConstantInitializer, OrtStatus*(const OrtValueInfo*, bool*)) \
  X(344, Graph_GetNumNodes, OrtStatus*(const OrtGraph*, std::size_t*)) \
  X(345, Graph_GetNodes, OrtStatus*(const OrtGraph*, const OrtNode**, std::size_t)) \
  X(349, Node_GetName, OrtStatus*(const OrtNode*, const char**)) \
  X(350, Node_GetOperatorType, OrtStatus*(const OrtNode*, const char**)) \
  X(351, Node_GetDomain, OrtStatus*(const OrtNode*, const char**)) \
  X(353, Node_GetNumInputs, OrtStatus*(const OrtNode*, std::size_t*)) \
  X(354, Node_GetInputs, OrtStatus*(const OrtNode*, const OrtValueInfo**, std::size_t)) \
  X(355, Node_GetNumOutputs, OrtStatus*(const OrtNode*, std::size_t*)) \
  X(356, Node_GetOutputs, OrtStatus*(const OrtNode*, const OrtValueInfo**, std::size_t)) \
  X(361, Node_GetAttributeByName, OrtStatus*(const OrtNode*, const char*, const OrtOpAttr**))

/// Of the OrtEpApi, which is a table of the same kind.
#define RAGGEDRNN_ORT_EP_FUNCTIONS(X) \
  X(0, CreateEpDevice, OrtStatus*(EpFactory*, const OrtHardwareDevice*, const OrtKeyValuePairs*, \
                                  const OrtKeyValuePairs*, OrtEpDevice**)) \
  X(3, EpGraphSupportInfo_AddSingleNode, OrtStatus*(OrtEpGraphSupportInfo*, const OrtNode*)) \
  X(18, CreateKernelRegistry, OrtStatus*(OrtKernelRegistry**)) \
  X(20, KernelRegistry_AddKernel, OrtStatus*(OrtKernelRegistry*, const OrtKernelDef*, CreateKernel, void*)) \
  X(21, CreateKernelDefBuilder, OrtStatus*(OrtKernelDefBuilder**)) \
  X(22, ReleaseKernelDefBuilder, void(OrtKernelDefBuilder*)) \
  X(23, KernelDefBuilder_SetOperatorType, OrtStatus*(OrtKernelDefBuilder*, const char*)) \
  X(24, KernelDefBuilder_SetDomain, OrtStatus*(OrtKernelDefBuilder*, const char*)) \
  X(25, KernelDefBuilder_SetSinceVersion, OrtStatus*(OrtKernelDefBuilder*, int, int)) \
  X(26, KernelDefBuilder_SetExecutionProvider, OrtStatus*(OrtKernelDefBuilder*, const char*)) \
  X(32, KernelDefBuilder_Build, OrtStatus*(OrtKernelDefBuilder*, OrtKernelDef**)) \
  X(33, ReleaseKernelDef, void(OrtKernelDef*)) \
  X(41, EpGraphSupportInfo_LookUpKernel, \
    OrtStatus*(OrtEpGraphSupportInfo*, const OrtNode*, const OrtKernelDef**)) \
  X(43, KernelInfo_GetEp, OrtStatus*(const OrtKernelInfo*, const Ep**))
// clang-format on

struct GraphApi {
  const OrtApi* table;
  RAGGEDRNN_ORT_GRAPH_FUNCTIONS(RAGGEDRNN_ORT_MEMBER)
};

struct EpApi {
  const OrtEpApi* table;
  RAGGEDRNN_ORT_EP_FUNCTIONS(RAGGEDRNN_ORT_MEMBER)
};

}  // namespace raggedrnn::onnxruntime
