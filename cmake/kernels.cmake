# Compiles src/kernels/table.cpp once per ISA, and lists the ISAs for the registry.

set(isa_list "")

# The objects are optimised in every configuration and kept out of link-time optimisation, so that
# no inline function is left for the linker to share between ISAs. Contraction is off because only
# explicit fused multiply-adds round the same way in every tile shape.
function(raggedrnn_add_isa name)
  set(target raggedrnn_${name})
  add_library(${target} OBJECT src/kernels/table.cpp)
  target_include_directories(${target} PRIVATE src)
  target_compile_definitions(${target} PRIVATE RAGGEDRNN_TABLE=${name}_table)
  target_compile_options(${target} PRIVATE
    ${RAGGEDRNN_WARNINGS} -O2 -fno-lto -fno-exceptions -ffp-contract=off ${ARGN})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_sources(raggedrnn PRIVATE $<TARGET_OBJECTS:${target}>)
  set(isa_list "${isa_list}RAGGEDRNN_ISA(${name})\n" PARENT_SCOPE)
endfunction()

# Best first.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(avx2 -mavx2 -mfma)
  set(avx512 ${avx2} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  raggedrnn_add_isa(avx512 ${avx512})
  raggedrnn_add_isa(avx2 ${avx2})
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  raggedrnn_add_isa(neon)
endif()
raggedrnn_add_isa(portable -DRAGGEDRNN_PORTABLE)

file(CONFIGURE OUTPUT generated/isas.inc CONTENT "${isa_list}")
