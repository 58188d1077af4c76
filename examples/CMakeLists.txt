cmake_minimum_required(VERSION 3.25)
project(regprof_examples LANGUAGES CXX)

set(REGPROF_GIT_URL "" CACHE STRING "Build regprof from this repository, instead of finding an installed one")
set(REGPROF_GIT_TAG main CACHE STRING "The commit to build")

if(REGPROF_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(regprof GIT_REPOSITORY ${REGPROF_GIT_URL} GIT_TAG ${REGPROF_GIT_TAG})
  FetchContent_MakeAvailable(regprof)
elseif(NOT TARGET regprof::regprof)
  find_package(regprof REQUIRED)
endif()

foreach(example IN ITEMS read_recording merge_profiles profile_self unwind_context)
  add_executable(${example} ${example}.cpp)
  target_link_libraries(${example} PRIVATE regprof::regprof)
endforeach()
