# The package that find_package(raggedrnn) finds, and the one for pkg-config.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/raggedrnn)
install(TARGETS ${libraries} raggedrnn_c EXPORT raggedrnn-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT raggedrnn-targets NAMESPACE raggedrnn:: DESTINATION ${package_dir})

# A program written against one release works with every later one.
write_basic_package_version_file(raggedrnn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/raggedrnn-config.cmake ${PROJECT_BINARY_DIR}/raggedrnn-config-version.cmake
        DESTINATION ${package_dir})

list(TRANSFORM runtime PREPEND -l)
list(APPEND runtime ${RAGGEDRNN_HIDING_FLAG})
list(JOIN runtime " " runtime)
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_headers ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/raggedrnn.pc.in raggedrnn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/raggedrnn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
