# What differs between compilers and linkers.

include(CheckLinkerFlag)

# The kernels are written with the vector extensions of GCC and Clang.
set(least_version_of_GNU 12)
set(least_version_of_Clang 14)
set(least_version_of_AppleClang 15)
set(least ${least_version_of_${CMAKE_CXX_COMPILER_ID}})
if(NOT least OR CMAKE_CXX_COMPILER_VERSION VERSION_LESS least)
  message(FATAL_ERROR
    "raggedrnn needs GCC 12, Clang 14, Apple Clang 15 or later, and this is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. In Visual Studio, install its Clang "
    "tools and configure with -T ClangCL; the result links with code from MSVC.")
endif()

# Sizes and indices are signed throughout, so conversions of sign alone are not reported.
set(RAGGEDRNN_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion)
# Only explicit fused multiply-adds round the same way in every tile shape, whatever a host sets.
set(RAGGEDRNN_EXACT_MATH -fno-fast-math -ffp-contract=off)
set(RAGGEDRNN_FLAG_PREFIX "")

if(CMAKE_CXX_COMPILER_FRONTEND_VARIANT STREQUAL "MSVC")
  # clang-cl ignores GCC's flags without this prefix, and reads -Wall as every warning there is.
  set(RAGGEDRNN_FLAG_PREFIX /clang:)
  list(TRANSFORM RAGGEDRNN_WARNINGS REPLACE "^-Wall$" /W4)
  list(TRANSFORM RAGGEDRNN_EXACT_MATH PREPEND /clang:)
  add_compile_definitions(_CRT_SECURE_NO_WARNINGS)
endif()
if(WIN32 AND NOT MINGW)
  # Without this, a std::mutex from Visual Studio 17.10 or later crashes in a process that has
  # loaded an older msvcp140.dll, as many audio hosts have (microsoft/STL#4730).
  add_compile_definitions(_DISABLE_CONSTEXPR_MUTEX_CONSTRUCTOR)
endif()
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
  # An Index has 64 bits everywhere. Views and buffers are checked against the address space, and
  # the tests' build traps if any conversion cuts a value short.
  list(APPEND RAGGEDRNN_WARNINGS -Wno-shorten-64-to-32)
endif()
if(RAGGEDRNN_WERROR)
  list(APPEND RAGGEDRNN_WARNINGS -Werror)
endif()

# Keeps a library from exporting the standard library's templates, whose visibility we cannot set.
# On Windows nothing is exported unless it is marked.
function(raggedrnn_export_only target)
  set(file ${CMAKE_CURRENT_BINARY_DIR}/${target}.exports)
  if(APPLE)
    list(JOIN ARGN "\n_" names)
    file(CONFIGURE OUTPUT ${file} CONTENT "_${names}\n")
    # Zig's linker lacks the option. libc++ hides its templates without it.
    check_linker_flag(CXX LINKER:-exported_symbols_list,/dev/null RAGGEDRNN_HAS_EXPORT_LISTS)
    if(RAGGEDRNN_HAS_EXPORT_LISTS)
      target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${file})
    endif()
  elseif(NOT WIN32)
    file(CONFIGURE OUTPUT ${file} CONTENT "{ global: ${ARGN}; local: *; };\n")
    target_link_options(${target} PRIVATE LINKER:--version-script=${file})
  endif()
endfunction()

# The same for a host's shared library or plug-in that links our static one.
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  set(RAGGEDRNN_HIDING_FLAG -Wl,--exclude-libs,libraggedrnn.a)
endif()
function(raggedrnn_hide_from_hosts target)
  if(RAGGEDRNN_HIDING_FLAG)
    target_link_options(${target} INTERFACE LINKER:--exclude-libs,$<TARGET_FILE_NAME:$<TARGET_NAME:${target}>>)
  endif()
endfunction()
