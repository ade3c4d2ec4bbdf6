# A project of its own, which uses an installed raggedrnn:
#
#   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=PREFIX
#   cmake --build build/example && build/example/ragged_batch
cmake_minimum_required(VERSION 3.24)
project(raggedrnn_example LANGUAGES CXX)

find_package(raggedrnn REQUIRED)

add_executable(ragged_batch ragged_batch.cpp)
target_link_libraries(ragged_batch PRIVATE raggedrnn::raggedrnn)
