// Compiles only if src/onnxruntime/abi.h agrees with ONNX Runtime's own header in every offset,
// signature, size and constant.
#include <onnxruntime/core/session/onnxruntime_c_api.h>

#include "onnxruntime/abi.h"

namespace raggedrnn::onnxruntime {
namespace {

/// The runtime's name for one of our types, and for a function over such types.
template <class T>
struct Theirs : std::type_identity<T> {};
template <>
struct Theirs<ErrorCode> : std::type_identity<OrtErrorCode> {};
template <>
struct Theirs<ElementType> : std::type_identity<ONNXTensorElementDataType> {};
template <>
struct Theirs<Presence> : std::type_identity<OrtCustomOpInputOutputCharacteristic> {};
template <>
struct Theirs<MemoryType> : std::type_identity<OrtMemType> {};
template <>
struct Theirs<const CustomOp*> : std::type_identity<const OrtCustomOp*> {};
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

#define SAME_SLOT(slot, name, signature)                           \
  static_assert(offsetof(OrtApi, name) == (slot) * sizeof(void*)); \
  static_assert(kSameType<decltype(Api::name), decltype(OrtApi::name)>);
RAGGEDRNN_ORT_FUNCTIONS(SAME_SLOT)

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

}  // namespace
}  // namespace raggedrnn::onnxruntime
