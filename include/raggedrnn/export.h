/* Marks what the shared library exports. The static library exports nothing from a program. */
#pragma once

#if !defined(RAGGEDRNN_BUILDING_SHARED)
#define RAGGEDRNN_API
#elif defined(_WIN32)
#define RAGGEDRNN_API __declspec(dllexport)
#else
#define RAGGEDRNN_API __attribute__((visibility("default")))
#endif
