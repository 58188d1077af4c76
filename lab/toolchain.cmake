# Cross-builds for arm64 against the libraries that scripts/test-arm64 unpacked.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
cmake_path(SET CMAKE_SYSROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../build/lab/sysroot)
include(${CMAKE_CURRENT_LIST_DIR}/../cmake/toolchains/sysroot.cmake)
