# Sets REGPROF_CLANG to the plain `clang` if that is new enough, or else to the newest with its version in its name.
# It compiles the BPF programs and some of the tests' programs, whichever compiler builds the rest.

set(REGPROF_OLDEST_CLANG 16)

function(regprof_is_recent_clang result program)
  execute_process(COMMAND ${program} -dumpversion OUTPUT_VARIABLE version OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  if(NOT version VERSION_GREATER_EQUAL REGPROF_OLDEST_CLANG)
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

set(clang_names "")
foreach(version RANGE ${REGPROF_OLDEST_CLANG} 40)
  list(PREPEND clang_names clang-${version})
endforeach()
find_program(REGPROF_CLANG NAMES clang ${clang_names} VALIDATOR regprof_is_recent_clang)
if(NOT REGPROF_CLANG)
  message(FATAL_ERROR "regprof needs Clang ${REGPROF_OLDEST_CLANG} or newer for its BPF programs, and found none. On "
                      "Debian, scripts/quickstart installs one. Otherwise name it with -DREGPROF_CLANG=PROGRAM.")
endif()
