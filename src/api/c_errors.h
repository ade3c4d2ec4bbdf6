// From exceptions to the C interface's codes.
#pragma once

#include <new>
#include <stdexcept>
#include <string_view>

#include "raggedrnn/c_api.h"
#include "views/errors.h"

namespace raggedrnn::c_api {

/// Keeps the message for raggedrnn_last_error, and returns the code.
int failed(int code, std::string_view message) noexcept;

int guarded(auto body) noexcept {
  try {
    body();
    return RAGGEDRNN_OK;
  } catch (const std::invalid_argument& error) {
    return failed(RAGGEDRNN_INVALID, error.what());
  } catch (const std::bad_alloc&) {
    return failed(RAGGEDRNN_NO_MEMORY, "out of memory");
  } catch (const std::length_error&) {  // An array that 32-bit addresses cannot cover.
    return failed(RAGGEDRNN_NO_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return failed(RAGGEDRNN_FAILED, error.what());
  }
}

template <class T>
T& given(const char* name, T* pointer) {
  if (pointer == nullptr) detail::fail(name, ": expected a pointer, got NULL");
  return *pointer;
}

template <class T>
int create(const char* name, T** result, auto make) noexcept {
  return guarded([&] {
    given(name, result) = nullptr;
    *result = new T(make());  // NOLINT(bugprone-unhandled-exception-at-new): `guarded` does.
  });
}

}  // namespace raggedrnn::c_api
