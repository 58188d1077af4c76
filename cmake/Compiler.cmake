include(${CMAKE_CURRENT_LIST_DIR}/Clang.cmake)
set(REGPROF_OLDEST_GCC 12)
if((CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS REGPROF_OLDEST_GCC)
   OR (CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS REGPROF_OLDEST_CLANG))
  message(FATAL_ERROR "regprof needs GCC ${REGPROF_OLDEST_GCC} or Clang ${REGPROF_OLDEST_CLANG}, or newer, and "
                      "${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Name another in CXX, and run "
                      "scripts/quickstart or `cmake --fresh`.")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)

# The layers go into both the program and the shared library.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Designated initializers leave most fields to their defaults, which is their point.
add_compile_options(-Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Wno-missing-field-initializers)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports these inside std::string and std::optional on correct code (GCC bugs 105329 and 80635).
  add_compile_options(-Wno-restrict -Wno-maybe-uninitialized)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_UNITY_BUILD)
  # A unity build includes each source, so GCC takes it for a header that several units might share.
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-subobject-linkage>)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # libstdc++ 12's own stable_sort calls a function that it deprecates.
  add_compile_options(-Wno-deprecated-declarations)
endif()
if(REGPROF_WERROR)
  add_compile_options(-Werror)
endif()

if(REGPROF_SANITIZE)
  add_compile_options(-fsanitize=${REGPROF_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${REGPROF_SANITIZE})
endif()
