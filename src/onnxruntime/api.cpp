#include "onnxruntime/api.h"

#include <array>
#include <atomic>
#include <memory>

#include "platform/process.h"
#include "views/errors.h"

namespace raggedrnn::onnxruntime {
namespace {

constinit std::atomic<const Api*> known_api{nullptr};

}  // namespace

bool succeeded(OrtStatus* status) noexcept {
  if (status != nullptr) api().ReleaseStatus(status);
  return status == nullptr;
}

OrtStatus* refuse_runtime(const ApiBase& base, const char* message) noexcept {
  return function_at<OrtStatus*(ErrorCode, const char*)>(base.get_api(1), 0)(ErrorCode::fail,
                                                                             message);
}

Tensor tensor_of(const OrtValue* value, const char* name) {
  OrtTensorTypeAndShapeInfo* info = nullptr;
  check(api().GetTensorTypeAndShape(value, &info));
  std::size_t rank = 0;
  std::array<Index, 3> sizes{};
  const bool known = succeeded(api().GetDimensionsCount(info, &rank)) && rank <= sizes.size() &&
                     succeeded(api().GetDimensions(info, sizes.data(), rank));
  api().ReleaseTensorTypeAndShapeInfo(info);
  if (!known) detail::fail(name, ": expected at most 3 dimensions, got ", rank);

  Tensor tensor{nullptr, Dims(std::span(sizes.data(), rank))};
  // This version of the API has no call for constant data.
  check(api().GetTensorMutableData(const_cast<OrtValue*>(value), &tensor.data));
  return tensor;
}

void set_api(const OrtApi* table) noexcept {
  // The runtime unloads a library with its last session, but what we register is made once and
  // kept.
  detail::stay_loaded();
  static const Api first{table};
  known_api = &first;
}

const Api& api() noexcept { return *known_api; }

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const std::unique_ptr<OrtStatus, void (*)(OrtStatus*)> owned(status, api().ReleaseStatus);
  throw StatusError(status);
}

std::optional<Index> NodeInfo::integer(const char* name) const {
  Index value = 0;
  if (!succeeded(api().KernelInfoGetAttribute_int64(info_, name, &value))) return std::nullopt;
  return value;
}

std::optional<float> NodeInfo::real(const char* name) const {
  float value = 0;
  if (!succeeded(api().KernelInfoGetAttribute_float(info_, name, &value))) return std::nullopt;
  return value;
}

std::optional<std::string> NodeInfo::text(const char* name) const {
  return text_from(
      [&](auto... to) { return api().KernelInfoGetAttribute_string(info_, name, to...); });
}

std::string NodeInfo::input_name(std::size_t index) const {
  std::size_t count = 0;
  check(api().KernelInfo_GetInputCount(info_, &count));
  if (index >= count) return "";
  return text_from([&](auto... to) { return api().KernelInfo_GetInputName(info_, index, to...); })
      .value();
}

std::optional<Tensor> NodeInfo::constant(std::size_t index, const char* name) const {
  int is_constant = 0;
  const OrtValue* value = nullptr;
  check(api().KernelInfoGetConstantInput_tensor(info_, index, &is_constant, &value));
  return is_constant != 0 ? std::optional(tensor_of(value, name)) : std::nullopt;
}

std::optional<Tensor> Call::input(std::size_t index, const char* name) const {
  std::size_t count = 0;
  check(api().KernelContext_GetInputCount(context_, &count));
  const OrtValue* value = nullptr;
  if (index < count) check(api().KernelContext_GetInput(context_, index, &value));
  return value != nullptr ? std::optional(tensor_of(value, name)) : std::nullopt;
}

float* Call::output(std::size_t index, const Dims& shape) const {
  std::size_t count = 0;
  check(api().KernelContext_GetOutputCount(context_, &count));
  OrtValue* value = nullptr;
  if (index < count) {
    check(api().KernelContext_GetOutput(context_, index, shape.begin(), shape.rank(), &value));
  }
  void* data = nullptr;
  if (value != nullptr) check(api().GetTensorMutableData(value, &data));
  return static_cast<float*>(data);
}

}  // namespace raggedrnn::onnxruntime
