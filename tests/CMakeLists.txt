find_package(GTest REQUIRED)
find_package(nlohmann_json REQUIRED)
find_library(RAPIDCHECK_LIBRARY rapidcheck REQUIRED)
include(GoogleTest)

# The code under test is optimized. Optimizing the tests too would only triple their build time.
string(REPLACE "-O2" "-O0" CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(test_support PUBLIC regprof_base GTest::gmock GTest::gtest_main ${RAPIDCHECK_LIBRARY})
set_source_files_properties(support/paths.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS
  "REGPROF_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";REGPROF_BINARY_DIR=\"${PROJECT_BINARY_DIR}\";REGPROF_CLANG=\"${REGPROF_CLANG}\"")
# Unoptimized, parsing JSON takes most of the time of a test that reads many samples.
# The namespace of its own keeps the linker from taking a test's unoptimized copy of the parser.
set_source_files_properties(support/script_samples.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2
  COMPILE_DEFINITIONS NLOHMANN_JSON_NAMESPACE_NO_VERSION=1)

# The recorder reads interpreters and virtual machines while they run, so it needs a core beside theirs.
string(JOIN : two_core_tests "*/PythonFrames.*" "*/RubyFrames.*" "*/ScriptStacks.*" "*/JavaFrames.*" "*/JavaScenes.*"
            "*/NodeFrames.*" "*/NodeCode.*" "ScriptReports.*" "ConservedTime.*")

# Each folder is one test program. One named after a layer links that layer; the others run the built program.
file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_support $<TARGET_NAME_IF_EXISTS:regprof_${folder}>)
  set(kind layer)
  if(NOT TARGET regprof_${folder} AND TARGET regprof_program)
    set(kind program)
    add_dependencies(${folder}_tests regprof_program)
  endif()
  include(${CMAKE_CURRENT_SOURCE_DIR}/${folder}/extra.cmake OPTIONAL)
  set(discovery TEST_PREFIX ${folder}. DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
  gtest_discover_tests(${folder}_tests ${discovery} TEST_FILTER -${two_core_tests} PROPERTIES TIMEOUT 300 LABELS ${kind})
  if(folder STREQUAL "commands")
    gtest_discover_tests(${folder}_tests ${discovery} TEST_FILTER ${two_core_tests}
                         PROPERTIES TIMEOUT 300 LABELS ${kind} PROCESSORS 2)
  endif()
endforeach()

if(TARGET regprof_program)
  add_test(NAME manual.ItsCommandsRunAndItsLinksResolve
           COMMAND /usr/bin/python3 ${CMAKE_CURRENT_SOURCE_DIR}/manual/manual_test.py $<TARGET_FILE:regprof_program>)
  set_tests_properties(manual.ItsCommandsRunAndItsLinksResolve
                       PROPERTIES TIMEOUT 300 LABELS program PROCESSORS 2 SKIP_RETURN_CODE 77)
endif()
