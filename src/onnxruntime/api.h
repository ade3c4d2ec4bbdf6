// ONNX Runtime's C API, with statuses as exceptions on our side of the boundary.
#pragma once

#include <onnxruntime_c_api.h>

#include <cstdint>
#include <exception>
#include <optional>
#include <string>

#include "raggedrnn/view.h"

namespace raggedrnn::onnxruntime {

/// The oldest version that has all we use. An older runtime answers a newer request with null.
inline constexpr std::uint32_t kApiVersion = 17;

/// Set once, when the library is registered.
void set_api(const OrtApi& table) noexcept;
const OrtApi& api() noexcept;

/// Throws the message of a failed call.
void check(OrtStatus* status);

/// Runs one of the runtime's callbacks, from which no exception may escape.
template <class Body>
OrtStatus* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const std::invalid_argument& error) {
    return api().CreateStatus(ORT_INVALID_ARGUMENT, error.what());
  } catch (const std::exception& error) {
    return api().CreateStatus(ORT_FAIL, error.what());
  }
}

/// A dense tensor that the runtime owns. It has checked the element type.
struct Tensor {
  void* data;
  Dims shape;

  float* floats() const noexcept { return static_cast<float*>(data); }
};

/// What a node says of itself when its kernel is made. The runtime fills in no defaults.
class NodeInfo {
 public:
  explicit NodeInfo(const OrtKernelInfo* info) : info_(info) {}

  Index integer(const char* name, Index absent) const;
  std::string text(const char* name, const std::string& absent) const;
  /// Empty for an input that is left out. Throws for one that is not constant.
  std::optional<Tensor> constant(std::size_t index, const char* name) const;

 private:
  const OrtKernelInfo* info_;
};

/// The tensors of one run of a node. Those that the node leaves out are empty, or null.
class Call {
 public:
  explicit Call(OrtKernelContext* context) : context_(context) {}

  std::optional<Tensor> input(std::size_t index, const char* name) const;
  float* output(std::size_t index, const Dims& shape) const;

 private:
  OrtKernelContext* context_;
};

}  // namespace raggedrnn::onnxruntime
