# The worker programs. CMAKE_PREFIX_PATH says where the peers are installed.
cmake_minimum_required(VERSION 3.24)
project(raggedrnn_bench LANGUAGES CXX)

set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

add_subdirectory(.. raggedrnn EXCLUDE_FROM_ALL)
find_package(dnnl 3.13 CONFIG REQUIRED)
find_package(onnxruntime CONFIG REQUIRED)
find_path(ONNXRUNTIME_API_DIR onnxruntime_cxx_api.h REQUIRED
  PATH_SUFFIXES onnxruntime onnxruntime/core/session)

add_compile_options(-Wall -Wextra -Wconversion)
add_library(harness STATIC native/main.cpp native/operator_task.cpp native/problem.cpp)
target_compile_features(harness PUBLIC cxx_std_20)

function(add_worker name library)
  add_executable(${name}_worker native/${name}.cpp ${ARGN})
  target_link_libraries(${name}_worker PRIVATE harness ${library})
  # A peer needs the C++ runtime that is installed beside it, which is newer than most systems'.
  target_link_directories(${name}_worker PRIVATE $<TARGET_FILE_DIR:${library}>)
endfunction()

add_worker(raggedrnn raggedrnn::raggedrnn)
add_worker(raggedrnn_operators raggedrnn::raggedrnn)
add_worker(audio raggedrnn::raggedrnn)
add_worker(onednn DNNL::dnnl native/onednn_primitives.cpp)
add_worker(onednn_operators DNNL::dnnl)
add_worker(onnxruntime onnxruntime::onnxruntime)
target_include_directories(onnxruntime_worker SYSTEM PRIVATE ${ONNXRUNTIME_API_DIR})

add_executable(limits native/limits.cpp)
target_link_libraries(limits PRIVATE raggedrnn::raggedrnn)
