# The WebAssembly module: the C interface without files or threads, and no JavaScript of Emscripten's.

set(exports
  version last_error
  model_load_with_options model_run model_sample_rate model_delay
  model_input_size model_output_size model_state_size model_part model_metadata model_metadata_key
  stream_create stream_free stream_process stream_process_slots
  stream_get_state stream_set_state stream_reset stream_reset_slot)
list(TRANSFORM exports PREPEND _raggedrnn_)
list(JOIN exports , exports)

add_executable(raggedrnn_module exports.cpp no_system.cpp player.cpp)
set_target_properties(raggedrnn_module PROPERTIES OUTPUT_NAME raggedrnn SUFFIX .wasm)
target_compile_options(raggedrnn_module PRIVATE ${RAGGEDRNN_WARNINGS})
target_include_directories(raggedrnn_module PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(raggedrnn_module PRIVATE raggedrnn)
target_link_options(raggedrnn_module PRIVATE
  --no-entry -sSTANDALONE_WASM -sEXPORTED_FUNCTIONS=${exports},_malloc,_free
  -sALLOW_MEMORY_GROWTH -sINITIAL_HEAP=0
  # The stack lies lowest, so that an overflow would trap instead of overwriting data.
  -sSTACK_SIZE=512KB -Wl,--stack-first
  # Higher levels run Binaryen, which saves 3 %, and is too old in conda-forge's Emscripten.
  -O1 -g0)
