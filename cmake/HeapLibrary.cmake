# regprof_heap_library(<target>)
#
# Builds heap/library/ of the calling folder, which `record --heap` loads into its target, and gives <target> the bytes
# as the body of a C array in "heap_library.inc". The library runs inside malloc and links to nothing, so it takes none
# of the build's flags: a sanitizer or a stack protector would need a runtime.

function(regprof_heap_library target)
  set(library ${CMAKE_CURRENT_BINARY_DIR}/libregprof-heap.so)
  set(bytes ${CMAKE_CURRENT_BINARY_DIR}/heap_library.inc)
  if(NOT REGPROF_BPF_ARCH)
    file(WRITE ${bytes} "0\n")
    return()
  endif()

  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} heap/library/*.c heap/library/*.S)
  file(GLOB inputs CONFIGURE_DEPENDS heap/library/* ../runtimes/*/bpf_*.h)
  set(options -std=gnu11 -O2 -Wall -Wextra -fPIC -ffreestanding -fvisibility=hidden -fno-stack-protector
              -fno-strict-aliasing -fasynchronous-unwind-tables -U_FORTIFY_SOURCE -I..)
  if(REGPROF_WERROR)
    list(APPEND options -Werror)
  endif()
  if(REGPROF_BPF_ARCH STREQUAL arm64)
    list(APPEND options -mno-outline-atomics)
  endif()
  if(CMAKE_SYSROOT)
    list(APPEND options --sysroot=${CMAKE_SYSROOT})
  endif()
  add_custom_command(
    OUTPUT ${bytes}
    BYPRODUCTS ${library}
    COMMAND ${CMAKE_C_COMPILER} ${options} -shared -nostdlib -Wl,-z,defs,-z,noexecstack,--build-id,--eh-frame-hdr
            ${sources} -lgcc -o ${library}
    COMMAND ${CMAKE_COMMAND} -DOBJECT=${library} -DBYTES=${bytes} -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/Bpf.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${inputs}
    COMMENT "Building the heap library"
    VERBATIM)
  add_custom_target(regprof_heap_library DEPENDS ${bytes})
  add_dependencies(regprof_generated regprof_heap_library)
  add_dependencies(${target} regprof_heap_library)
endfunction()
