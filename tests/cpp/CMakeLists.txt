# The system's GoogleTest if there is one, and else a download.
include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(googletest
  URL https://github.com/google/googletest/releases/download/v1.15.2/googletest-1.15.2.tar.gz
  URL_HASH SHA256=7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

add_executable(raggedrnn_tests
  crf_decoder_test.cpp
  gru_test.cpp
  runtime_test.cpp
  support.cpp
  views_test.cpp)
target_compile_options(raggedrnn_tests PRIVATE ${RAGGEDRNN_WARNINGS})
target_include_directories(raggedrnn_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(raggedrnn_tests PRIVATE raggedrnn GTest::gtest_main)

include(GoogleTest)
gtest_discover_tests(raggedrnn_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
                     NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
