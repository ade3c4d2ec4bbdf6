find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy
             ${SKBUILD_SABI_COMPONENT})
find_package(nanobind CONFIG REQUIRED HINTS ${Python_SITEARCH})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
# GCC wrongly suspects the empty std::optional<ndarray> inside nanobind's argument casters.
target_compile_options(_core PRIVATE ${RAGGEDRNN_WARNINGS}
                       $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
target_include_directories(_core PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(_core PRIVATE raggedrnn Python::NumPy)

nanobind_add_stub(_core_stub MODULE _core OUTPUT _core.pyi
                  PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core)

install(TARGETS _core LIBRARY DESTINATION raggedrnn)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION raggedrnn)
