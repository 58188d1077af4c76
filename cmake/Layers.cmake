# regprof_layer(<folder> [library...])
#
# Builds the calling folder as regprof_<folder>. A layer sees the ones declared before it, and no other.
function(regprof_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  if(NOT sources)
    return()
  endif()
  add_library(regprof_${folder} STATIC ${sources})
  target_include_directories(regprof_${folder} PUBLIC ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
  get_property(lower_layers GLOBAL PROPERTY REGPROF_LAYERS)
  target_link_libraries(regprof_${folder} PUBLIC ${lower_layers} ${ARGN})
  set_property(GLOBAL APPEND PROPERTY REGPROF_LAYERS regprof_${folder})
endfunction()

# Whatever generates a header adds itself to this target, which clang-tidy needs built first.
add_custom_target(regprof_generated)
