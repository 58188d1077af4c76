# Without libFuzzer, each target gets a main that runs the files named to it. The tests replay past findings so.
file(GLOB sources CONFIGURE_DEPENDS *_fuzzer.cpp)
add_library(fuzz_replay OBJECT replay.cpp)
target_link_libraries(fuzz_replay PRIVATE regprof_base)

# The linter takes them all as one unit, in which each entry point gets a name of its own.
add_library(all_fuzzers OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(all_fuzzers PRIVATE regprof_cli)
set_target_properties(all_fuzzers PROPERTIES UNITY_BUILD_BATCH_SIZE 0 UNITY_BUILD_UNIQUE_ID LLVMFuzzerTestOneInput)

foreach(source IN LISTS sources)
  get_filename_component(fuzzer ${source} NAME_WE)
  add_executable(${fuzzer} ${source})
  target_include_directories(${fuzzer} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${fuzzer} PRIVATE regprof_cli)
  set_target_properties(${fuzzer} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  if(REGPROF_FUZZ)
    target_link_options(${fuzzer} PRIVATE -fsanitize=fuzzer)
  else()
    target_link_libraries(${fuzzer} PRIVATE fuzz_replay)
  endif()

  string(REPLACE "_fuzzer" "" parser ${fuzzer})
  file(GLOB findings CONFIGURE_DEPENDS findings/${parser}/*)
  if(findings)
    add_test(NAME fuzz.${parser}.PastFindingsStayFixed COMMAND ${fuzzer} ${findings})
    set_tests_properties(fuzz.${parser}.PastFindingsStayFixed PROPERTIES TIMEOUT 60)
  else()
    # scripts/fuzz builds it, and the linter compiles it.
    set_target_properties(${fuzzer} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
