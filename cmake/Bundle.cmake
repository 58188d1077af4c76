# regprof_bundle(<output> <entry> <module>...)
#
# Makes one JavaScript module of <entry> and all that it imports, so that building needs no JavaScript tool. Each module
# becomes a function that returns its exports, and so keeps its own scope. It runs after those that it imports.
#
# The modules may use `import { a, b } from './relative.js';` and `export` before a function, a class or a constant.
# Any other form, and a cycle, stops the build.

if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(regprof_bundle output entry)
    add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
      COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DENTRY=${entry} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  endfunction()
  return()
endif()

cmake_minimum_required(VERSION 3.25)
cmake_path(GET ENTRY PARENT_PATH root)
set(import_pattern "\nimport ({[A-Za-z0-9_, \n]*}) from '([^']*)'")
set(export_pattern "\nexport (async function|function|class|const) ([A-Za-z0-9_]+)")

# `name` is the module's path from the entry's folder, and `importers` are the modules that wait for it.
function(append_module name importers)
  if(name IN_LIST importers)
    message(FATAL_ERROR "${name} imports itself, through ${importers}")
  endif()
  get_property(is_appended GLOBAL PROPERTY appended_${name} SET)
  if(is_appended)
    return()
  endif()
  set_property(GLOBAL PROPERTY appended_${name} TRUE)
  file(READ ${root}/${name} text)
  set(text "\n${text}")

  cmake_path(GET name PARENT_PATH folder)
  while(text MATCHES "${import_pattern}")
    set(statement "${CMAKE_MATCH_0}")
    set(bindings "${CMAKE_MATCH_1}")
    cmake_path(APPEND folder ${CMAKE_MATCH_2} OUTPUT_VARIABLE imported)
    cmake_path(NORMAL_PATH imported)
    append_module(${imported} "${importers};${name}")
    string(REPLACE "${statement}" "\nconst ${bindings} = modules['${imported}']" text "${text}")
  endwhile()

  string(REGEX MATCHALL "${export_pattern}" exports "${text}")
  list(TRANSFORM exports REPLACE ".* " "")
  list(JOIN exports ", " exports)
  string(REGEX REPLACE "${export_pattern}" "\n\\1 \\2" text "${text}")
  if(text MATCHES "\n(import|export) [^\n]*")
    message(FATAL_ERROR "${name} has a form that cannot be bundled:${CMAKE_MATCH_0}")
  endif()
  file(APPEND ${OUTPUT}.part "modules['${name}'] = await (async () => {${text}return { ${exports} };\n})();\n")
endfunction()

file(WRITE ${OUTPUT}.part "const modules = {};\n")
cmake_path(GET ENTRY FILENAME entry_name)
append_module(${entry_name} "")
file(RENAME ${OUTPUT}.part ${OUTPUT})
