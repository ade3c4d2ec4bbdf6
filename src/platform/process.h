// What a library must know of the process that it lives in.
#pragma once

namespace raggedrnn::detail {

/// Has the function called in every forked child. Windows has none. Returns true, so that a static
/// variable can make the call.
bool after_fork(void (*in_child)()) noexcept;

/// Keeps the shared library that holds this code loaded until the process ends.
void stay_loaded() noexcept;

/// Whether a static destructor may wait for threads. In a Windows library it runs under a lock that
/// they need in order to end, or after they have been killed.
#ifdef _WIN32
inline constexpr bool kJoinsAtExit = false;
#else
inline constexpr bool kJoinsAtExit = true;
#endif

}  // namespace raggedrnn::detail
