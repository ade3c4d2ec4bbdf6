// The C library's calls to the outside. With these the module imports nothing: it has no
// environment, clock or files.
#include <emscripten/heap.h>
#include <wasi/api.h>

// NOLINTBEGIN(bugprone-reserved-identifier, readability-*): the names are WASI's.
extern "C" {

void emscripten_notify_memory_growth(size_t) {}

__wasi_errno_t __wasi_environ_sizes_get(__wasi_size_t* count, __wasi_size_t* bytes) {
  *count = *bytes = 0;
  return __WASI_ERRNO_SUCCESS;
}

__wasi_errno_t __wasi_environ_get(uint8_t**, uint8_t*) { return __WASI_ERRNO_SUCCESS; }

/// Only threads that share work read the time.
__wasi_errno_t __wasi_clock_time_get(__wasi_clockid_t, __wasi_timestamp_t,
                                     __wasi_timestamp_t* time) {
  *time = 0;
  return __WASI_ERRNO_SUCCESS;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-*)
