// The part of ONNX Runtime's C interface that the plug-in uses, so that building needs none of that
// project's files. tests/peers/onnxruntime_abi.cpp compares every line with the real header.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

// The runtime's own objects, which we only pass back to it.
struct OrtApi;
struct OrtCustomOpDomain;
struct OrtKernelContext;
struct OrtKernelInfo;
struct OrtSessionOptions;
struct OrtStatus;
struct OrtTensorTypeAndShapeInfo;
struct OrtValue;

namespace raggedrnn::onnxruntime {

/// The oldest version that has all we use. An older runtime answers a newer request with null.
inline constexpr std::uint32_t kApiVersion = 17;

// NOLINTBEGIN(performance-enum-size): C's enumerations are as wide as int.
enum class ErrorCode : int { fail = 1, invalid_argument = 2 };
enum class ElementType : int { f32 = 1, i32 = 6 };
enum class Presence : int { required = 0, optional = 1 };
enum class MemoryType : int { ordinary = 0 };
// NOLINTEND(performance-enum-size)

/// What the runtime gives a library that it loads.
struct ApiBase {
  const OrtApi* (*get_api)(std::uint32_t version);
  const char* (*version_text)();
};

/// An operator's description, as far as kApiVersion has it. `Unused` entries stay null.
struct CustomOp {
  using Self = const CustomOp*;
  using Unused = void (*)();

  std::uint32_t version;
  Unused create_kernel_without_status;
  const char* (*name)(Self);
  const char* (*provider)(Self);
  ElementType (*input_type)(Self, std::size_t index);
  std::size_t (*input_count)(Self);
  ElementType (*output_type)(Self, std::size_t index);
  std::size_t (*output_count)(Self);
  Unused compute_without_status;
  void (*destroy_kernel)(void* kernel);
  Presence (*input_presence)(Self, std::size_t index);
  Presence (*output_presence)(Self, std::size_t index);
  MemoryType (*input_memory)(Self, std::size_t index);
  Unused variadic_arguments[4];
  OrtStatus* (*create_kernel)(Self, const OrtApi*, const OrtKernelInfo*, void** kernel);
  OrtStatus* (*compute)(void* kernel, OrtKernelContext*);
  Unused infer_shapes;
  int (*first_version)(Self);
  int (*last_version)(Self);
};

/// An OrtApi is a table of function pointers that only grows at its end. These are the slot, name
/// and signature of each that we call.
// clang-format off
#define RAGGEDRNN_ORT_FUNCTIONS(X) \
  X(0, CreateStatus, OrtStatus*(ErrorCode, const char*)) \
  X(1, GetErrorCode, ErrorCode(const OrtStatus*)) \
  X(2, GetErrorMessage, const char*(const OrtStatus*)) \
  X(26, CreateCustomOpDomain, OrtStatus*(const char*, OrtCustomOpDomain**)) \
  X(27, CustomOpDomain_Add, OrtStatus*(OrtCustomOpDomain*, const CustomOp*)) \
  X(28, AddCustomOpDomain, OrtStatus*(OrtSessionOptions*, OrtCustomOpDomain*)) \
  X(51, GetTensorMutableData, OrtStatus*(OrtValue*, void**)) \
  X(61, GetDimensionsCount, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::size_t*)) \
  X(62, GetDimensions, OrtStatus*(const OrtTensorTypeAndShapeInfo*, std::int64_t*, std::size_t)) \
  X(65, GetTensorTypeAndShape, OrtStatus*(const OrtValue*, OrtTensorTypeAndShapeInfo**)) \
  X(85, KernelInfoGetAttribute_float, OrtStatus*(const OrtKernelInfo*, const char*, float*)) \
  X(86, KernelInfoGetAttribute_int64, OrtStatus*(const OrtKernelInfo*, const char*, std::int64_t*)) \
  X(87, KernelInfoGetAttribute_string, \
    OrtStatus*(const OrtKernelInfo*, const char*, char*, std::size_t*)) \
  X(88, KernelContext_GetInputCount, OrtStatus*(const OrtKernelContext*, std::size_t*)) \
  X(89, KernelContext_GetOutputCount, OrtStatus*(const OrtKernelContext*, std::size_t*)) \
  X(90, KernelContext_GetInput, OrtStatus*(const OrtKernelContext*, std::size_t, const OrtValue**)) \
  X(91, KernelContext_GetOutput, \
    OrtStatus*(OrtKernelContext*, std::size_t, const std::int64_t*, std::size_t, OrtValue**)) \
  X(93, ReleaseStatus, void(OrtStatus*)) \
  X(99, ReleaseTensorTypeAndShapeInfo, void(OrtTensorTypeAndShapeInfo*)) \
  X(130, AddSessionConfigEntry, OrtStatus*(OrtSessionOptions*, const char*, const char*)) \
  X(230, KernelInfo_GetInputCount, OrtStatus*(const OrtKernelInfo*, std::size_t*)) \
  X(232, KernelInfo_GetInputName, OrtStatus*(const OrtKernelInfo*, std::size_t, char*, std::size_t*)) \
  X(237, HasSessionConfigEntry, OrtStatus*(const OrtSessionOptions*, const char*, int*)) \
  X(249, KernelInfoGetConstantInput_tensor, \
    OrtStatus*(const OrtKernelInfo*, std::size_t, int*, const OrtValue**)) \
  X(274, KernelContext_ParallelFor, \
    OrtStatus*(const OrtKernelContext*, void (*)(void*, std::size_t), std::size_t, std::size_t, void*))
// clang-format on

/// The function in one slot of the table.
template <class Signature>
Signature* function_at(const void* table, std::size_t slot) noexcept {
  Signature* function = nullptr;
  std::memcpy(static_cast<void*>(&function),
              static_cast<const std::byte*>(table) + slot * sizeof function, sizeof function);
  return function;
}

#define RAGGEDRNN_ORT_MEMBER(slot, name, signature) \
  std::add_pointer_t<signature> name = function_at<signature>(table, slot);

/// Those functions by name: `Api{table}` finds them all.
struct Api {
  const OrtApi* table;
  RAGGEDRNN_ORT_FUNCTIONS(RAGGEDRNN_ORT_MEMBER)
};

}  // namespace raggedrnn::onnxruntime
