# What `cmake --install` puts in place, and the Debian package of the same.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS pulseline_shared EXPORT pulseline INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY api/include/pulseline TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
if(PULSELINE_APPS)
  install(TARGETS pulseline)
  install(FILES ${CHART_JS_LICENSE} DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright-chart.js)
  install(FILES apps/daemon/pulseline.service DESTINATION lib/systemd/system)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/postinst ${CMAKE_CURRENT_LIST_DIR}/debian/prerm)
  set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
endif()

# The library hides all that it depends on, so its targets are the whole of the package's configuration.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/pulseline)
install(EXPORT pulseline NAMESPACE pulseline:: FILE pulselineConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(pulselineConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/pulselineConfigVersion.cmake DESTINATION ${package_folder})

# Its paths are relative to itself, so that the prefix may be chosen when installing.
file(RELATIVE_PATH pc_to_includes ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/pulseline.pc.in pulseline.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/pulseline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The pulseline project")
set(CPACK_PACKAGE_DESCRIPTION "The pulseline command, and the library and headers for C and C++.")
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/package)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION sound)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
