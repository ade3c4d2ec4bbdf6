# The plug-in for ONNX Runtime. It includes and links nothing of that project.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(raggedrnn_onnxruntime MODULE ${sources})
target_compile_options(raggedrnn_onnxruntime PRIVATE ${RAGGEDRNN_WARNINGS})
target_compile_definitions(raggedrnn_onnxruntime PRIVATE RAGGEDRNN_VERSION="${PROJECT_VERSION}")
target_include_directories(raggedrnn_onnxruntime PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(raggedrnn_onnxruntime PRIVATE raggedrnn)

raggedrnn_export_only(raggedrnn_onnxruntime RegisterCustomOps CreateEpFactories ReleaseEpFactory)

if(RAGGEDRNN_BUILD_PYTHON)
  install(TARGETS raggedrnn_onnxruntime LIBRARY DESTINATION raggedrnn)
elseif(NOT RAGGEDRNN_BUILD_PLUGIN)
  set_target_properties(raggedrnn_onnxruntime PROPERTIES EXCLUDE_FROM_ALL ON)
elseif(RAGGEDRNN_INSTALL)
  install(TARGETS raggedrnn_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
