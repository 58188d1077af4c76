# Makes CMake and pkg-config find libraries only in CMAKE_SYSROOT, which lab/make-sysroot filled.
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)

file(GLOB pkg_config_folders ${CMAKE_SYSROOT}/usr/lib/*/pkgconfig ${CMAKE_SYSROOT}/usr/share/pkgconfig)
list(JOIN pkg_config_folders ":" pkg_config_folders)
set(ENV{PKG_CONFIG_LIBDIR} ${pkg_config_folders})
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${CMAKE_SYSROOT})
