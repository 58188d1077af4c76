# Builds with a Clang that is new enough, whatever its name is on this machine.
include(${CMAKE_CURRENT_LIST_DIR}/../Clang.cmake)
set(CMAKE_C_COMPILER ${REGPROF_CLANG})
string(REGEX REPLACE "clang([^/]*)$" "clang++\\1" CMAKE_CXX_COMPILER ${REGPROF_CLANG})
