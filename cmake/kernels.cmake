# Compiles src/kernels/table.cpp once per ISA, and lists the ISAs for src/platform/isa.cpp.

set(isa_list "")

# Each ISA that extends another is followed by that one. A list may name any architecture's.
set(families "portable" "wasm" "avx_vnni avx2" "avx512_bf16 avx512_vnni avx512"
             "neon_bf16 neon_dot neon")
set(wanted_isas portable)
if(EMSCRIPTEN)
  set(wanted_isas wasm)
endif()
if(NOT RAGGEDRNN_ISAS)
  set(RAGGEDRNN_ISAS "")  # OFF means all, too.
endif()
foreach(name IN LISTS RAGGEDRNN_ISAS)
  if(NOT name MATCHES "^[a-z0-9_]+$" OR NOT ";${families};" MATCHES "[; ](${name}( [^;]*)?);")
    string(REGEX REPLACE "[; ]" ", " known "${families}")
    message(FATAL_ERROR "RAGGEDRNN_ISAS: expected some of ${known}, with semicolons between them, "
                        "got '${name}'")
  endif()
  string(REPLACE " " ";" with_bases "${CMAKE_MATCH_1}")
  list(APPEND wanted_isas ${with_bases})
endforeach()

# The objects are optimised in every configuration and kept out of link-time optimisation, so that
# no inline function is left for the linker to share between ISAs.
function(raggedrnn_add_isa name base)
  if(NOT RAGGEDRNN_ISAS STREQUAL "" AND NOT name IN_LIST wanted_isas)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY raggedrnn_isas ${name})
  set(target raggedrnn_${name})
  add_library(${target} OBJECT src/kernels/table.cpp)
  target_include_directories(${target} PRIVATE src)
  target_compile_definitions(${target} PRIVATE RAGGEDRNN_TABLE=${name}_table)
  set(flags -fno-lto -fno-exceptions -fno-math-errno ${ARGN})
  # Clang's `flatten` inlines only one level of calls, so a tile's sums would go through memory.
  # That makes programs take up to 1.25 times as long at avx2, and 1.6 times in WebAssembly.
  if(CMAKE_CXX_COMPILER_ID MATCHES "Clang" AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
    list(APPEND flags "SHELL:-mllvm -inline-threshold=100000")
  endif()
  list(TRANSFORM flags PREPEND "${RAGGEDRNN_FLAG_PREFIX}" REGEX "^-[fm]")
  target_compile_options(${target} PRIVATE ${RAGGEDRNN_WARNINGS} ${RAGGEDRNN_EXACT_MATH} -O2 ${flags})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  foreach(library IN LISTS libraries)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(isa_list "${isa_list}RAGGEDRNN_ISA(${name}, ${base})\n" PARENT_SCOPE)
endfunction()

set(processor "${CMAKE_SYSTEM_PROCESSOR}")
if(APPLE AND CMAKE_OSX_ARCHITECTURES)
  set(processor "${CMAKE_OSX_ARCHITECTURES}")
elseif(CMAKE_CXX_COMPILER_ARCHITECTURE_ID AND MSVC)
  set(processor "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
endif()
string(TOLOWER "${processor}" processor)
if(processor MATCHES ";")
  message(FATAL_ERROR "raggedrnn builds for one architecture at a time. For a universal library, "
                      "build each of ${processor} and join them with lipo.")
endif()

# From the least preferred to the most. The first runs wherever the library does.
if(EMSCRIPTEN)
  raggedrnn_add_isa(wasm none -msimd128)
else()
  raggedrnn_add_isa(portable none -DRAGGEDRNN_PORTABLE)
endif()
if(processor MATCHES "^(x86_64|amd64|x64)$")
  set(avx2 -mavx2 -mfma)
  if(MINGW AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC cannot align the stack for wide vectors on Windows, and yet may assume that it has.
    list(APPEND avx2 -Wa,-muse-unaligned-vector-move)
  endif()
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(vnni -DRAGGEDRNN_ADDS_INT8 -DRAGGEDRNN_ADDS_INT16)
  raggedrnn_add_isa(avx2 none ${avx2})
  raggedrnn_add_isa(avx_vnni avx2 ${vnni} ${avx2} -mavxvnni)
  raggedrnn_add_isa(avx512 none ${avx512})
  raggedrnn_add_isa(avx512_vnni avx512 ${vnni} ${avx512} -mavx512vnni)
  raggedrnn_add_isa(avx512_bf16 avx512_vnni -DRAGGEDRNN_ADDS_BF16 ${avx512} -mavx512bf16)
elseif(processor MATCHES "^(aarch64|arm64)$")
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    set(base -march=armv8-a)
    set(dot -march=armv8.2-a+dotprod)
    set(bf16 -march=armv8.2-a+bf16)
  else()  # This form adds to the system's baseline, and every driver of Clang takes it.
    set(base "")
    set(dot "SHELL:-Xclang -target-feature -Xclang +dotprod")
    set(bf16 "SHELL:-Xclang -target-feature -Xclang +bf16")
  endif()
  raggedrnn_add_isa(neon none ${base})
  raggedrnn_add_isa(neon_dot neon -DRAGGEDRNN_ADDS_INT8 ${dot})
  raggedrnn_add_isa(neon_bf16 neon_dot -DRAGGEDRNN_ADDS_BF16 ${bf16})
endif()

get_property(built GLOBAL PROPERTY raggedrnn_isas)
if(built STREQUAL "portable" AND NOT wanted_isas MATCHES "^(portable;?)+$")
  message(WARNING "RAGGEDRNN_ISAS names no ISA of ${processor}, so only the slow, portable kernels "
                  "are built")
endif()

file(CONFIGURE OUTPUT generated/isas.inc CONTENT "${isa_list}")
