// Compiles only if src/onnxruntime/*abi.h agree with ONNX Runtime's own header in every offset,
// signature, size and constant.
#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include "onnxruntime/provider_abi.h"

namespace raggedrnn::onnxruntime {
namespace {

/// The runtime's name for one of our types, and for a function over such types.
template <class T>
struct Theirs : std::type_identity<T> {};
template <class T>
struct Theirs<T*> : std::type_identity<typename Theirs<T>::type*> {};
template <class T>
struct Theirs<const T> : std::type_identity<const typename Theirs<T>::type> {};
#define THEIRS(Ours, Real) \
  template <>              \
  struct Theirs<Ours> : std::type_identity<Real> {}
THEIRS(ErrorCode, OrtErrorCode);
THEIRS(ElementType, ONNXTensorElementDataType);
THEIRS(Presence, OrtCustomOpInputOutputCharacteristic);
THEIRS(MemoryType, OrtMemType);
THEIRS(AttributeType, OrtOpAttrType);
THEIRS(DeviceType, OrtHardwareDeviceType);
THEIRS(Severity, OrtLoggingLevel);
THEIRS(Compatibility, OrtCompiledModelCompatibility);
THEIRS(CustomOp, OrtCustomOp);
THEIRS(KernelImpl, OrtKernelImpl);
THEIRS(Ep, OrtEp);
THEIRS(EpFactory, OrtEpFactory);
template <class Result, class... Arguments>
struct Theirs<Result (*)(Arguments...)>
    : std::type_identity<typename Theirs<Result>::type (*)(typename Theirs<Arguments>::type...)> {};

/// Function pointers convert only by dropping noexcept.
template <class Ours, class Real>
constexpr bool kSameType =
    sizeof(Ours) == sizeof(Real) && std::is_convertible_v<Real, typename Theirs<Ours>::type>;

template <class Ours>
constexpr bool same_constant(Ours ours, typename Theirs<Ours>::type real) {
  return sizeof ours == sizeof real && static_cast<int>(ours) == static_cast<int>(real);
}

static_assert(kApiVersion <= ORT_API_VERSION);
static_assert(same_constant(ErrorCode::fail, ORT_FAIL));
static_assert(same_constant(ErrorCode::invalid_argument, ORT_INVALID_ARGUMENT));
static_assert(same_constant(ElementType::f32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT));
static_assert(same_constant(ElementType::i32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32));
static_assert(same_constant(Presence::required, INPUT_OUTPUT_REQUIRED));
static_assert(same_constant(Presence::optional, INPUT_OUTPUT_OPTIONAL));
static_assert(same_constant(MemoryType::ordinary, OrtMemTypeDefault));

static_assert(kProviderVersion <= ORT_API_VERSION);
static_assert(same_constant(AttributeType::integer, ORT_OP_ATTR_INT));
static_assert(same_constant(AttributeType::real, ORT_OP_ATTR_FLOAT));
static_assert(same_constant(AttributeType::reals, ORT_OP_ATTR_FLOATS));
static_assert(same_constant(AttributeType::text, ORT_OP_ATTR_STRING));
static_assert(same_constant(AttributeType::texts, ORT_OP_ATTR_STRINGS));
static_assert(same_constant(DeviceType::cpu, OrtHardwareDeviceType_CPU));
static_assert(same_constant(Severity::warning, ORT_LOGGING_LEVEL_WARNING));
static_assert(same_constant(Compatibility::not_applicable,
                            OrtCompiledModelCompatibility_EP_NOT_APPLICABLE));

#define SAME_SLOT(Ours, Real, slot, name)                        \
  static_assert(offsetof(Real, name) == (slot) * sizeof(void*)); \
  static_assert(kSameType<decltype(Ours::name), decltype(Real::name)>);
#define IN_API(slot, name, signature) SAME_SLOT(Api, OrtApi, slot, name)
#define IN_GRAPH_API(slot, name, signature) SAME_SLOT(GraphApi, OrtApi, slot, name)
#define IN_EP_API(slot, name, signature) SAME_SLOT(EpApi, OrtEpApi, slot, name)
RAGGEDRNN_ORT_FUNCTIONS(IN_API)
RAGGEDRNN_ORT_GRAPH_FUNCTIONS(IN_GRAPH_API)
RAGGEDRNN_ORT_EP_FUNCTIONS(IN_EP_API)

#define SAME_MEMBER(Type, ours, real)                               \
  static_assert(offsetof(Type, ours) == offsetof(Ort##Type, real)); \
  static_assert(kSameType<decltype(Type::ours), decltype(Ort##Type::real)>)

SAME_MEMBER(ApiBase, get_api, GetApi);
SAME_MEMBER(ApiBase, version_text, GetVersionString);
static_assert(sizeof(ApiBase) == sizeof(OrtApiBase));

SAME_MEMBER(CustomOp, version, version);
SAME_MEMBER(CustomOp, name, GetName);
SAME_MEMBER(CustomOp, provider, GetExecutionProviderType);
SAME_MEMBER(CustomOp, input_type, GetInputType);
SAME_MEMBER(CustomOp, input_count, GetInputTypeCount);
SAME_MEMBER(CustomOp, output_type, GetOutputType);
SAME_MEMBER(CustomOp, output_count, GetOutputTypeCount);
SAME_MEMBER(CustomOp, destroy_kernel, KernelDestroy);
SAME_MEMBER(CustomOp, input_presence, GetInputCharacteristic);
SAME_MEMBER(CustomOp, output_presence, GetOutputCharacteristic);
SAME_MEMBER(CustomOp, input_memory, GetInputMemoryType);
SAME_MEMBER(CustomOp, create_kernel, CreateKernelV2);
SAME_MEMBER(CustomOp, compute, KernelComputeV2);
SAME_MEMBER(CustomOp, first_version, GetStartVersion);
SAME_MEMBER(CustomOp, last_version, GetEndVersion);
// This is the first member that version 18 added.
static_assert(sizeof(CustomOp) == offsetof(OrtCustomOp, GetMayInplace));

SAME_MEMBER(KernelImpl, version, ort_version_supported);
SAME_MEMBER(KernelImpl, flags, flags);
SAME_MEMBER(KernelImpl, compute, Compute);
SAME_MEMBER(KernelImpl, release, Release);
static_assert(sizeof(KernelImpl) ==
              offsetof(OrtKernelImpl, SetSharedPrePackedWeight) + sizeof(void*));

SAME_MEMBER(Ep, version, ort_version_supported);
SAME_MEMBER(Ep, name, GetName);
SAME_MEMBER(Ep, claim_nodes, GetCapability);
SAME_MEMBER(Ep, kernel_registry, GetKernelRegistry);
static_assert(sizeof(Ep) == offsetof(OrtEp, IsConcurrentRunSupported) + sizeof(void*));

SAME_MEMBER(EpFactory, version, ort_version_supported);
SAME_MEMBER(EpFactory, name, GetName);
SAME_MEMBER(EpFactory, vendor, GetVendor);
SAME_MEMBER(EpFactory, supported_devices, GetSupportedDevices);
SAME_MEMBER(EpFactory, create_ep, CreateEp);
SAME_MEMBER(EpFactory, release_ep, ReleaseEp);
SAME_MEMBER(EpFactory, vendor_id, GetVendorId);
SAME_MEMBER(EpFactory, version_text, GetVersion);
SAME_MEMBER(EpFactory, check_compiled, ValidateCompiledModelCompatibilityInfo);
SAME_MEMBER(EpFactory, create_allocator, CreateAllocator);
SAME_MEMBER(EpFactory, release_allocator, ReleaseAllocator);
SAME_MEMBER(EpFactory, create_transfer, CreateDataTransfer);
SAME_MEMBER(EpFactory, has_streams, IsStreamAware);
SAME_MEMBER(EpFactory, create_stream, CreateSyncStreamForDevice);
static_assert(sizeof(EpFactory) == offsetof(OrtEpFactory, GetCustomOpDomains) + sizeof(void*));

}  // namespace
}  // namespace raggedrnn::onnxruntime
