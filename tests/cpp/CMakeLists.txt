# The system's GoogleTest if there is one, and else a download.
include(FetchContent)
set(INSTALL_GTEST OFF)
set(gtest_force_shared_crt ON)
FetchContent_Declare(googletest
  URL https://github.com/google/googletest/releases/download/v1.15.2/googletest-1.15.2.tar.gz
  URL_HASH SHA256=7b42b4d6ed48810c5362c265a17faebe90dc2373c885e5216439d37927f02926
  FIND_PACKAGE_ARGS NAMES GTest)
FetchContent_MakeAvailable(googletest)

include(GoogleTest)

# The reference would be most of the tests' run time, so it is optimised.
add_library(test_reference STATIC graph_reference.cpp random_graphs.cpp reference.cpp)
target_compile_options(test_reference PRIVATE ${RAGGEDRNN_WARNINGS} -O2)
target_include_directories(test_reference PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(test_reference PUBLIC raggedrnn)

add_library(test_support STATIC support.cpp)
# Optimising GoogleTest's macros takes longer than the tests do.
target_compile_options(test_support PUBLIC ${RAGGEDRNN_WARNINGS} ${RAGGEDRNN_FLAG_PREFIX}-O0)
target_link_libraries(test_support PUBLIC test_reference GTest::gtest_main)

function(raggedrnn_add_tests name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE test_support)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES TIMEOUT 600)
endfunction()

list(TRANSFORM RAGGEDRNN_TESTS APPEND _test.cpp OUTPUT_VARIABLE patterns)
foreach(pattern IN LISTS patterns)
  file(GLOB sources ${pattern})
  if(NOT sources)
    message(FATAL_ERROR "RAGGEDRNN_TESTS: there is no tests/cpp/${pattern}")
  endif()
endforeach()
file(GLOB sources CONFIGURE_DEPENDS ${patterns})
list(FILTER sources EXCLUDE REGEX "/(lifetime|real_time)_test.cpp$")
raggedrnn_add_tests(raggedrnn_tests ${sources} ${PROJECT_SOURCE_DIR}/src/onnxruntime/api.cpp)

if(EMSCRIPTEN)
  target_compile_options(gtest PUBLIC -fwasm-exceptions PRIVATE -w)
  # An Index that is cut short on its way into a 32-bit size ends the tests.
  target_compile_options(raggedrnn PRIVATE -fsanitize=implicit-integer-truncation -fsanitize-trap=all)
  target_link_options(raggedrnn_tests PRIVATE
    -O1 -sALLOW_MEMORY_GROWTH -sSTACK_SIZE=512KB -Wl,--stack-first -sNODERAWFS -sEXIT_RUNTIME)
elseif(MINGW)
  target_compile_options(raggedrnn_tests PRIVATE -Wa,-mbig-obj)
endif()

if(TARGET raggedrnn::shared)
  add_executable(blocks ../packages/blocks.cpp)
  target_link_libraries(blocks PRIVATE raggedrnn::shared)
endif()

if(RAGGEDRNN_BUILD_FUZZER)
  foreach(name fuzz_entry_points fuzz_loader)
    add_executable(${name} ../fuzz/${name}.cpp)
    target_compile_options(${name} PRIVATE ${RAGGEDRNN_WARNINGS} -fsanitize=fuzzer)
    target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
    target_link_libraries(${name} PRIVATE raggedrnn)
  endforeach()
endif()

# A sanitizer brings its own operator new, system calls and symbols.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  if(NOT CMAKE_CROSSCOMPILING)
    raggedrnn_add_tests(real_time_tests real_time_test.cpp)
    target_link_libraries(real_time_tests PRIVATE ${CMAKE_DL_LIBS})

    add_library(guest_library MODULE guest_library.cpp)
    target_link_libraries(guest_library PRIVATE raggedrnn)
    raggedrnn_add_tests(lifetime_tests lifetime_test.cpp guest_library.cpp)
    target_compile_definitions(lifetime_tests PRIVATE GUEST_LIBRARY="$<TARGET_FILE:guest_library>")
    target_link_libraries(lifetime_tests PRIVATE ${CMAKE_DL_LIBS})
    add_dependencies(lifetime_tests guest_library)
  endif()
  get_property(isas GLOBAL PROPERTY raggedrnn_isas)
  foreach(isa IN LISTS isas)
    add_test(NAME Symbols.${isa}
             COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DOBJECT=$<TARGET_OBJECTS:raggedrnn_${isa}>
                     -DTABLE=${isa}_table -P ${CMAKE_CURRENT_SOURCE_DIR}/check_symbols.cmake)
  endforeach()
endif()
