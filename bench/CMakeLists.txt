# One worker program for each library. CMAKE_PREFIX_PATH says where the peers are installed.
cmake_minimum_required(VERSION 3.24)
project(raggedrnn_bench LANGUAGES CXX)

add_subdirectory(.. raggedrnn EXCLUDE_FROM_ALL)
find_package(dnnl 3.13 CONFIG REQUIRED)
find_package(onnxruntime CONFIG REQUIRED)
find_path(ONNXRUNTIME_API_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

add_library(harness OBJECT native/main.cpp native/problem.cpp)
target_compile_features(harness PUBLIC cxx_std_20)
target_compile_options(harness PUBLIC -Wall -Wextra -Wconversion)

add_executable(raggedrnn_worker native/raggedrnn.cpp)
target_link_libraries(raggedrnn_worker PRIVATE harness raggedrnn::raggedrnn)

add_executable(onednn_worker native/onednn.cpp native/onednn_primitives.cpp)
target_link_libraries(onednn_worker PRIVATE harness DNNL::dnnl)

add_executable(onnxruntime_worker native/onnxruntime.cpp)
target_link_libraries(onnxruntime_worker PRIVATE harness onnxruntime::onnxruntime)
target_include_directories(onnxruntime_worker SYSTEM PRIVATE ${ONNXRUNTIME_API_DIR})

# The peers need the C++ runtime that is installed beside them, which is newer than most systems'.
target_link_directories(onednn_worker PRIVATE $<TARGET_FILE_DIR:DNNL::dnnl>)
target_link_directories(onnxruntime_worker PRIVATE $<TARGET_FILE_DIR:onnxruntime::onnxruntime>)
