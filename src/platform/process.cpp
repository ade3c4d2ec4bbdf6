#include "platform/process.h"

#include "platform/windows_api.h"

#ifndef _WIN32
#include <dlfcn.h>
#include <pthread.h>
#endif

namespace raggedrnn::detail {
namespace {

constexpr char kInThisLibrary = 0;

}  // namespace

#ifdef _WIN32

bool after_fork(void (* /*in_child*/)()) noexcept { return true; }

void stay_loaded() noexcept {
  HMODULE module = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     &kInThisLibrary, &module);
}

#else

bool after_fork(void (*in_child)()) noexcept {
  pthread_atfork(nullptr, nullptr, in_child);
  return true;
}

void stay_loaded() noexcept {
  Dl_info library{};
  if (dladdr(&kInThisLibrary, &library) != 0)
    dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

#endif

}  // namespace raggedrnn::detail
