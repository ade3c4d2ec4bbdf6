// ONNX Runtime's C API, with statuses as exceptions on our side of the boundary.
#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>

#include "onnxruntime/abi.h"
#include "raggedrnn/view.h"

namespace raggedrnn::onnxruntime {

/// The first table that the library is given serves from then on.
void set_api(const OrtApi* table) noexcept;
const Api& api() noexcept;

/// A failure that the runtime reported, on its way back to the runtime.
class StatusError : public std::runtime_error {
 public:
  explicit StatusError(const OrtStatus* status)
      : std::runtime_error(api().GetErrorMessage(status)), code(api().GetErrorCode(status)) {}

  ErrorCode code;
};

/// Throws StatusError for a failed call, and frees its status.
void check(OrtStatus* status);

/// Runs one of the runtime's callbacks, from which no exception may escape.
template <class Body>
OrtStatus* guarded(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const StatusError& error) {
    return api().CreateStatus(error.code, error.what());
  } catch (const std::invalid_argument& error) {
    return api().CreateStatus(ErrorCode::invalid_argument, error.what());
  } catch (const std::exception& error) {
    return api().CreateStatus(ErrorCode::fail, error.what());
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
