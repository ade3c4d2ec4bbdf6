/* Marks what the shared library exports. The static library exports nothing from a program. */
#pragma once

#ifdef _WIN32
#define RAGGEDRNN_EXPORT __declspec(dllexport)
#else
#define RAGGEDRNN_EXPORT __attribute__((visibility("default")))
#endif

#ifdef RAGGEDRNN_BUILDING_SHARED
#define RAGGEDRNN_API RAGGEDRNN_EXPORT
#else
#define RAGGEDRNN_API
#endif
