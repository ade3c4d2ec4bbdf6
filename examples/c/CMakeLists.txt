# A project of its own, which uses an installed raggedrnn and libsndfile:
#
#   cmake -S examples/c -B build/play -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/play
cmake_minimum_required(VERSION 3.24)
project(raggedrnn_play LANGUAGES C)

find_package(raggedrnn REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(sndfile REQUIRED IMPORTED_TARGET sndfile)

add_executable(play play.c)
target_link_libraries(play PRIVATE raggedrnn::c PkgConfig::sndfile)
