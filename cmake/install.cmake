# The package that find_package(raggedrnn) finds, and the one for pkg-config.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/raggedrnn)
install(TARGETS ${libraries} EXPORT raggedrnn-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT raggedrnn-targets NAMESPACE raggedrnn:: DESTINATION ${package_dir})

# A program written against one release works with every later one.
write_basic_package_version_file(raggedrnn-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/raggedrnn-config.cmake ${PROJECT_BINARY_DIR}/raggedrnn-config-version.cmake
        DESTINATION ${package_dir})

# A C program's link must name the C++ runtime, unless the shared library brings it.
set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER runtime INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
list(REMOVE_DUPLICATES runtime)
foreach(name IN LISTS runtime)
  target_link_libraries(raggedrnn INTERFACE $<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:${name}>>)
endforeach()
list(TRANSFORM runtime PREPEND -l)
list(JOIN runtime " " runtime)
set(pc_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
file(RELATIVE_PATH to_headers ${pc_dir} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/raggedrnn.pc.in raggedrnn.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/raggedrnn.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
