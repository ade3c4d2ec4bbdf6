cmake_minimum_required(VERSION 3.24)

# npm cannot take a version from anywhere else, so the project's one stands in its file.
file(READ js/package.json npm_package)
string(JSON raggedrnn_release GET "${npm_package}" version)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS js/package.json)
project(raggedrnn VERSION ${raggedrnn_release} LANGUAGES CXX)

# WebAssembly has no use for the shared library or the plug-in. Its product is the module in js/.
set(with_shared_objects ${PROJECT_IS_TOP_LEVEL})
if(EMSCRIPTEN)
  set(with_shared_objects OFF)
endif()

option(RAGGEDRNN_BUILD_TESTS "Build the C++ tests" OFF)
option(RAGGEDRNN_BUILD_PYTHON "Build the Python extension, and install nothing else" OFF)
option(RAGGEDRNN_BUILD_SHARED "Build the shared library beside the static one" ${with_shared_objects})
option(RAGGEDRNN_BUILD_PLUGIN "Build the plug-in for ONNX Runtime" ${with_shared_objects})
option(RAGGEDRNN_INSTALL "Install the libraries, headers and packages" ${PROJECT_IS_TOP_LEVEL})
option(RAGGEDRNN_BUILD_FUZZER "Build the fuzzer beside the tests; it needs Clang" OFF)
option(RAGGEDRNN_WERROR "Treat warnings as errors" $ENV{RAGGEDRNN_WERROR})
set(RAGGEDRNN_ISAS "" CACHE STRING "Only these ISAs and those that they extend; empty for all")
set(RAGGEDRNN_TESTS "*" CACHE STRING "Only these of tests/cpp/NAME_test.cpp, for quick builds")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(NOT EMSCRIPTEN)
  set(CMAKE_POSITION_INDEPENDENT_CODE ON)
endif()
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Parsing the standard headers is most of a small file's time, so each target is compiled as one
# file. Names in unnamed namespaces must therefore be unique within a target.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
  # This lets a compiler cache hit across checkouts. It puts the top-level folder first on the
  # include path, where a host project's headers could hide ours.
  set(CMAKE_UNITY_BUILD_RELOCATABLE ${PROJECT_IS_TOP_LEVEL})
endif()

include(cmake/compilers.cmake)
if(RAGGEDRNN_INSTALL)
  include(GNUInstallDirs)
endif()
find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "/src/(kernels/table|onnxruntime/[a-z_]+).cpp$")  # See below.
add_library(raggedrnn STATIC ${sources})
add_library(raggedrnn::raggedrnn ALIAS raggedrnn)
set(libraries raggedrnn)

# The sources are compiled again for it, since only here may the public names be exported.
if(RAGGEDRNN_BUILD_SHARED AND NOT RAGGEDRNN_BUILD_PYTHON)
  add_library(raggedrnn_shared SHARED ${sources})
  add_library(raggedrnn::shared ALIAS raggedrnn_shared)
  list(APPEND libraries raggedrnn_shared)
  set_target_properties(raggedrnn_shared PROPERTIES
    OUTPUT_NAME raggedrnn EXPORT_NAME shared DEFINE_SYMBOL RAGGEDRNN_BUILDING_SHARED
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  if(MSVC)  # Its import library would have the static library's name.
    set_target_properties(raggedrnn_shared PROPERTIES ARCHIVE_OUTPUT_NAME raggedrnn_shared)
  endif()
  raggedrnn_export_only(raggedrnn_shared raggedrnn_* _ZN9raggedrnn* _ZNK9raggedrnn*)
endif()

foreach(library IN LISTS libraries)
  # A project that has not enabled C++ could not resolve the feature.
  target_compile_features(${library} INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>)
  target_compile_options(${library} PRIVATE ${RAGGEDRNN_WARNINGS} ${RAGGEDRNN_EXACT_MATH})
  target_compile_definitions(${library} PRIVATE RAGGEDRNN_VERSION="${PROJECT_VERSION}")
  # A shared library with one of GCC's unique symbols can never be unloaded. Clang's tools, which
  # read the exported commands, reject the flag.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND NOT RAGGEDRNN_FOR_CLANG_TOOLS)
    target_compile_options(${library} PRIVATE -fno-gnu-unique)
  endif()
  target_include_directories(${library}
    PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
           $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>
    PRIVATE src ${PROJECT_BINARY_DIR}/generated)
  target_link_libraries(${library} PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
endforeach()

raggedrnn_hide_from_hosts(raggedrnn)

if(EMSCRIPTEN)
  # Without this nothing is caught, and a bad file ends the program.
  target_compile_options(raggedrnn PUBLIC -fwasm-exceptions)
  target_link_options(raggedrnn PUBLIC -fwasm-exceptions)
endif()

# The static library for those who include only c_api.h: it leaves their C++ standard alone.
add_library(raggedrnn_c INTERFACE)
add_library(raggedrnn::c ALIAS raggedrnn_c)
set_target_properties(raggedrnn_c PROPERTIES EXPORT_NAME c)
target_include_directories(raggedrnn_c
  INTERFACE $<TARGET_PROPERTY:raggedrnn,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(raggedrnn_c INTERFACE $<LINK_ONLY:raggedrnn>)

# A C program's link must name the C++ runtime, unless the shared library brings it.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES runtime)
foreach(name IN LISTS runtime)
  target_link_libraries(raggedrnn INTERFACE $<$<LINK_LANGUAGE:C>:${name}>)
endforeach()

if(RAGGEDRNN_BUILD_FUZZER)
  target_compile_options(raggedrnn PRIVATE -fsanitize=fuzzer-no-link)
endif()

include(cmake/kernels.cmake)

if(NOT EMSCRIPTEN)
  add_subdirectory(src/onnxruntime)
elseif(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(js/native)
endif()

if(RAGGEDRNN_BUILD_PYTHON)
  add_subdirectory(python/bindings)
elseif(RAGGEDRNN_INSTALL)
  include(cmake/install.cmake)
endif()

if(RAGGEDRNN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/cpp)
endif()
