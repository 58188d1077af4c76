regprof_layer(capture PkgConfig::libbpf ${PFM_LIBRARY})

# The BPF object includes no header of the host but libbpf's, so a cross build needs nothing more.
set(bpf_object ${CMAKE_CURRENT_BINARY_DIR}/copy_stack.bpf.o)
set(bpf_bytes ${CMAKE_CURRENT_BINARY_DIR}/copy_stack.bpf.inc)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  set(bpf_arch x86)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  set(bpf_arch arm64)
endif()

if(bpf_arch)
  find_program(REGPROF_BPF_COMPILER NAMES clang-19 clang REQUIRED)
  find_path(REGPROF_BPF_HEADERS bpf/bpf_helpers.h HINTS ${libbpf_INCLUDEDIR} REQUIRED)
  file(GLOB bpf_sources CONFIGURE_DEPENDS bpf/*)
  add_custom_command(
    OUTPUT ${bpf_bytes}
    BYPRODUCTS ${bpf_object}
    COMMAND ${REGPROF_BPF_COMPILER} -target bpf -mcpu=v3 -O2 -g -Wall -Werror -D__TARGET_ARCH_${bpf_arch}
            -idirafter ${REGPROF_BPF_HEADERS} -fdebug-compilation-dir=. -ffile-prefix-map=${REGPROF_BPF_HEADERS}=.
            -c bpf/copy_stack.bpf.c -o ${bpf_object}
    COMMAND ${CMAKE_COMMAND} -DINPUT=${bpf_object} -DOUTPUT=${bpf_bytes} -P bpf/embed.cmake
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${bpf_sources}
    COMMENT "Building the BPF object"
    VERBATIM)
else()
  file(WRITE ${bpf_bytes} "0\n")
endif()

add_custom_target(regprof_bpf_object DEPENDS ${bpf_bytes})
add_dependencies(regprof_generated regprof_bpf_object)
add_dependencies(regprof_capture regprof_bpf_object)
target_include_directories(regprof_capture PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
