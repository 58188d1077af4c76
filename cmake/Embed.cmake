# regprof_embed(<target> <name> <constant> <file>...)
#
# Generates "embedded/<name>.h" for <target>. It holds the files' text, joined, as the string <constant>, and that
# text's SHA-256 as the bytes <constant>Digest.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(regprof_embed target name constant)
    set(header ${PROJECT_BINARY_DIR}/generated/embedded/${name}.h)
    add_custom_command(OUTPUT ${header} DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DHEADER=${header} -DCONSTANT=${constant} "-DFILES=${ARGN}"
              -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
    add_custom_target(regprof_embedded_${name} DEPENDS ${header})
    add_dependencies(${target} regprof_embedded_${name})
    add_dependencies(regprof_generated regprof_embedded_${name})
    target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  endfunction()
  return()
endif()

set(text "")
foreach(path IN LISTS FILES)
  file(READ ${path} part)
  if(path MATCHES "\\.js$" AND part MATCHES "</script|<!--")
    message(FATAL_ERROR "${path} holds '${CMAKE_MATCH_0}', which would end its script element early")
  endif()
  string(APPEND text "${part}")
endforeach()

string(SHA256 digest "${text}")
string(REGEX REPLACE "(..)" "\\\\x\\1" digest ${digest})
file(WRITE ${HEADER} "#pragma once

#include <string_view>

namespace regprof::embedded {

inline constexpr std::string_view ${CONSTANT} = R\"embedded(${text})embedded\";
inline constexpr std::string_view ${CONSTANT}Digest{\"${digest}\", 32};

}  // namespace regprof::embedded
")
