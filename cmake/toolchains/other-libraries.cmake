# Builds against the libraries and the kernel headers that scripts/test-other-libraries unpacked.
include(${CMAKE_CURRENT_LIST_DIR}/clang.cmake)
cmake_path(SET CMAKE_SYSROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/other-sysroot)
include(${CMAKE_CURRENT_LIST_DIR}/sysroot.cmake)
