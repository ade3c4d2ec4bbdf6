# The package that find_package(raggedrnn) finds.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/raggedrnn)
install(TARGETS raggedrnn EXPORT raggedrnn-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT raggedrnn-targets NAMESPACE raggedrnn:: DESTINATION ${package_dir})

# A program written against one release works with every later one.
write_basic_package_version_file(raggedrnn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/raggedrnn-config.cmake ${PROJECT_BINARY_DIR}/raggedrnn-config-version.cmake
        DESTINATION ${package_dir})
