cmake_minimum_required(VERSION 3.25)
project(regprof VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "Sampling profiler for Linux with whole stacks and trustworthy registers")

option(REGPROF_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(REGPROF_BENCHMARKS "Build the micro-benchmarks" OFF)
option(REGPROF_FUZZ "Link the fuzz targets with libFuzzer" OFF)
option(REGPROF_WERROR "Treat warnings as errors" OFF)
set(REGPROF_SANITIZE "" CACHE STRING "Value for -fsanitize=")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)
include(cmake/Bundle.cmake)
include(cmake/Embed.cmake)
include(cmake/Bpf.cmake)
include(cmake/HeapLibrary.cmake)

add_subdirectory(src)
include(cmake/Install.cmake)

if(REGPROF_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(REGPROF_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(fuzz)
endif()
