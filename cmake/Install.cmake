include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS regprof_program)
install(TARGETS regprof_api EXPORT regprof INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/regprof TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES README.md TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)
# Nothing enables it. systemd looks in lib/, whatever the folder of libraries is called.
install(FILES packaging/regprof.service DESTINATION lib/systemd/system)

# The library's dependencies are all private, so the exported target is the whole package.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/regprof)
install(EXPORT regprof NAMESPACE regprof:: FILE regprofConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(regprofConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/regprofConfigVersion.cmake DESTINATION ${package_folder})

# Relative to the file, so that `cmake --install --prefix` gives a true one.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/regprof.pc.in regprof.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/regprof.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

# The program writes its own man pages and completions.
if(NOT CMAKE_CROSSCOMPILING)
  set(manual ${PROJECT_BINARY_DIR}/manual)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY
    COMMAND \"${PROJECT_SOURCE_DIR}/scripts/write-manual\" \"$<TARGET_FILE:regprof_program>\" \"${manual}\")")
  install(DIRECTORY ${manual}/ TYPE DATA)
endif()

# The names change between releases, as from libcapstone4 to libcapstone5.
function(regprof_find_debian_package result file)
  execute_process(COMMAND dpkg-query --search ${file} OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX REPLACE ":.*" "" owner "${owner}")
  set(${result} "${owner}" PARENT_SCOPE)
endfunction()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The regprof authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Unwinds x86-64, i386, arm64 and arm32 stacks without frame pointers, and reads\nperf's recordings too. With the C++ library and its headers.")
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)

  # These are loaded on first use, so neither dpkg-shlibdeps nor ldd can see them.
  file(REAL_PATH ${pkgcfg_lib_capstone_capstone} capstone_library)
  file(REAL_PATH ${pkgcfg_lib_libdebuginfod_debuginfod} debuginfod_library)
  file(REAL_PATH ${CURL_LIBRARY} curl_library)
  file(WRITE ${PROJECT_BINARY_DIR}/loaded-on-first-use "${capstone_library}\n${debuginfod_library}\n${curl_library}\n")
  regprof_find_debian_package(CPACK_DEBIAN_PACKAGE_DEPENDS ${capstone_library})
  regprof_find_debian_package(debuginfod_package ${debuginfod_library})
  regprof_find_debian_package(curl_package ${curl_library})
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "${debuginfod_package}, ${curl_package}")
  include(CPack)
endif()
