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

/// Frees its status too.
bool succeeded(OrtStatus* status) noexcept;

/// A status for a runtime that is too old for us, and may have only the first slots of its table.
OrtStatus* refuse_runtime(const ApiBase& base, const char* message) noexcept;

/// The text from a call that takes a buffer and its size, and reports the size when given none.
std::optional<std::string> text_from(auto call) {
  std::size_t size = 0;  // With the terminator.
  if (!succeeded(call(nullptr, &size))) return std::nullopt;
  std::string value(size, '\0');
  check(call(value.data(), &size));
  value.pop_back();
  return value;
}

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

Tensor tensor_of(const OrtValue* value, const char* name);

/// What a node says of itself when its kernel is made. The runtime fills in no defaults.
class NodeInfo {
 public:
  explicit NodeInfo(const OrtKernelInfo* info) : info_(info) {}

  std::optional<Index> integer(const char* name) const;
  std::optional<float> real(const char* name) const;
  std::optional<std::string> text(const char* name) const;

  /// Empty for an input that is left out.
  std::string input_name(std::size_t index) const;
  /// Empty unless the runtime holds that input as a constant of the node's own graph.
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
