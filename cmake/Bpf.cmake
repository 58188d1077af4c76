# regprof_bpf(<target> <name> [<compiler option>...])
#
# Compiles bpf/<name>.bpf.c of the calling folder, and gives <target> the object's bytes as the body of a C array in
# "<name>.bpf.inc". The programs include no header of the host but libbpf's, so a cross build needs nothing more.

if(CMAKE_SCRIPT_MODE_FILE)
  file(READ ${OBJECT} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  file(WRITE ${BYTES} "${bytes}\n")
  return()
endif()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(REGPROF_BPF_ARCH x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(REGPROF_BPF_ARCH arm64)
endif()

function(regprof_bpf target name)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.o)
  set(bytes ${CMAKE_CURRENT_BINARY_DIR}/${name}.bpf.inc)
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  if(NOT REGPROF_BPF_ARCH)
    file(WRITE ${bytes} "0\n")
    return()
  endif()

  find_path(REGPROF_BPF_HEADERS bpf/bpf_helpers.h HINTS ${libbpf_INCLUDEDIR} REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS bpf/* ../runtimes/bpf_*.h ../runtimes/*/bpf_*.h ../variables/read_steps.h)
  add_custom_command(
    OUTPUT ${bytes}
    BYPRODUCTS ${object}
    COMMAND ${REGPROF_CLANG} -target bpf -mcpu=v3 -O2 -fno-strict-aliasing -Wall -Werror -D__TARGET_ARCH_${REGPROF_BPF_ARCH}
            -idirafter ${REGPROF_BPF_HEADERS} -fdebug-compilation-dir=. -ffile-prefix-map=${REGPROF_BPF_HEADERS}=.
            ${ARGN} -c bpf/${name}.bpf.c -o ${object}
    COMMAND ${CMAKE_COMMAND} -DOBJECT=${object} -DBYTES=${bytes} -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${sources}
    COMMENT "Building the BPF object ${name}"
    VERBATIM)
  add_custom_target(regprof_bpf_${name} DEPENDS ${bytes})
  add_dependencies(regprof_generated regprof_bpf_${name})
  add_dependencies(${target} regprof_bpf_${name})
endfunction()
