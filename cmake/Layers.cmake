# regprof_layer(<folder> [SHARED] [USES <folder>...] [LIBRARIES <library>...])
#
# Builds the calling folder as regprof_<folder>. The build stops if one of its files includes a header of a folder
# that USES does not name.

if(CMAKE_SCRIPT_MODE_FILE)
  file(GLOB_RECURSE files ${SOURCE_DIR}/${FOLDER}/*.h ${SOURCE_DIR}/${FOLDER}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"[a-z]+/")
    foreach(include IN LISTS includes)
      string(REGEX REPLACE "^#include \"([a-z]+)/.*" "\\1" used ${include})
      if(IS_DIRECTORY ${SOURCE_DIR}/${used} AND NOT ",${FOLDER},${USES}," MATCHES ",${used},")
        message(FATAL_ERROR "${file} has '${include}', but ${used} is not among the USES in src/${FOLDER}/CMakeLists.txt.")
      endif()
    endforeach()
  endforeach()
  return()
endif()

function(regprof_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 layer SHARED "" "USES;LIBRARIES")
  # A folder can use only those that were added before it, which rules out cycles.
  foreach(used IN LISTS layer_USES)
    if(NOT TARGET regprof_${used})
      message(FATAL_ERROR "src/${folder} uses src/${used}, which must come before it in src/CMakeLists.txt.")
    endif()
  endforeach()

  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.c)
  list(FILTER sources EXCLUDE REGEX "\\.bpf\\.c$|/heap/library/[^/]*$")
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.h)
  list(JOIN layer_USES , uses)
  add_custom_command(
    OUTPUT includes.checked
    COMMAND ${CMAKE_COMMAND} -DSOURCE_DIR=${PROJECT_SOURCE_DIR}/src -DFOLDER=${folder} -DUSES=${uses}
            -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    COMMAND ${CMAKE_COMMAND} -E touch includes.checked
    DEPENDS ${sources} ${headers}
    COMMENT "Checking the includes of src/${folder}"
    VERBATIM)

  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  list(TRANSFORM layer_USES PREPEND regprof_)
  if(layer_SHARED)
    add_library(regprof_${folder} SHARED ${sources} includes.checked)
    target_link_libraries(regprof_${folder} PRIVATE ${layer_USES} ${layer_LIBRARIES})
  else()
    add_library(regprof_${folder} STATIC ${sources} includes.checked)
    target_include_directories(regprof_${folder} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    target_link_libraries(regprof_${folder} PUBLIC ${layer_USES} ${layer_LIBRARIES})
  endif()
endfunction()

# Whatever generates a header adds itself to this target, which clang-tidy needs built first.
add_custom_target(regprof_generated)
