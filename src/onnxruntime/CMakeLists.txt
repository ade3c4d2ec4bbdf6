# The plug-in for ONNX Runtime. It includes and links nothing of that project.

add_library(raggedrnn_onnxruntime MODULE api.cpp gru_kernel.cpp plugin.cpp)
target_compile_options(raggedrnn_onnxruntime PRIVATE ${RAGGEDRNN_WARNINGS})
target_include_directories(raggedrnn_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(raggedrnn_onnxruntime PRIVATE raggedrnn)

# The runtime unloads a library with its last session, but our operator domain is made once and kept.
target_link_options(raggedrnn_onnxruntime PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

if(RAGGEDRNN_BUILD_PYTHON)
  install(TARGETS raggedrnn_onnxruntime LIBRARY DESTINATION raggedrnn)
else()
  install(TARGETS raggedrnn_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
