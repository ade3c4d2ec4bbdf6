# The system's GoogleTest if there is one, and else a download.
include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest
  URL https://github.com/google/googletest/releases/download/v1.15.2/googletest-1.15.2.tar.gz
  URL_HASH SHA256=7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

include(GoogleTest)

add_library(test_support STATIC support.cpp)
target_compile_options(test_support PUBLIC ${RAGGEDRNN_WARNINGS})
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_support PUBLIC raggedrnn GTest::gtest_main)

function(raggedrnn_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600)
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
list(FILTER sources EXCLUDE REGEX "/real_time_test.cpp$")
raggedrnn_add_tests(raggedrnn_tests ${sources})

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  raggedrnn_add_tests(real_time_tests real_time_test.cpp)
endif()
