# Compiles src/kernels/table.cpp once per ISA, and lists the ISAs for src/runtime/isa.cpp.

set(isa_list "")

# The objects are optimised in every configuration and kept out of link-time optimisation, so that
# no inline function is left for the linker to share between ISAs. Contraction is off because only
# explicit fused multiply-adds round the same way in every tile shape.
function(raggedrnn_add_isa name base)
  if(RAGGEDRNN_ISAS AND NOT name IN_LIST RAGGEDRNN_ISAS AND NOT name STREQUAL "portable")
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY raggedrnn_isas ${name})
  set(target raggedrnn_${name})
  add_library(${target} OBJECT src/kernels/table.cpp)
  target_include_directories(${target} PRIVATE src)
  target_compile_definitions(${target} PRIVATE RAGGEDRNN_TABLE=${name}_table)
  target_compile_options(${target} PRIVATE
    ${RAGGEDRNN_WARNINGS} -O2 -fno-lto -fno-exceptions -ffp-contract=off ${ARGN})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF UNITY_BUILD OFF)
  foreach(library IN LISTS libraries)
    target_sources(${library} PRIVATE $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(isa_list "${isa_list}RAGGEDRNN_ISA(${name}, ${base})\n" PARENT_SCOPE)
endfunction()

# From the least preferred to the most.
raggedrnn_add_isa(portable none -DRAGGEDRNN_PORTABLE)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  raggedrnn_add_isa(avx2 none ${avx2})
  raggedrnn_add_isa(avx_vnni avx2 -DRAGGEDRNN_ADDS_INT8 ${avx2} -mavxvnni)
  raggedrnn_add_isa(avx512 none ${avx512})
  raggedrnn_add_isa(avx512_vnni avx512 -DRAGGEDRNN_ADDS_INT8 ${avx512} -mavx512vnni)
  raggedrnn_add_isa(avx512_bf16 avx512_vnni -DRAGGEDRNN_ADDS_BF16 ${avx512} -mavx512bf16)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  raggedrnn_add_isa(neon none -march=armv8-a)
  raggedrnn_add_isa(neon_dot neon -DRAGGEDRNN_ADDS_INT8 -march=armv8.2-a+dotprod)
  raggedrnn_add_isa(neon_bf16 neon_dot -DRAGGEDRNN_ADDS_BF16 -march=armv8.2-a+bf16)
endif()

file(CONFIGURE OUTPUT generated/isas.inc CONTENT "${isa_list}")
