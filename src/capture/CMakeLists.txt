regprof_layer(capture USES abi base binary elf model perfdata runtimes symbols unwind variables
              LIBRARIES PkgConfig::libbpf PkgConfig::libzstd ${PFM_LIBRARY})
# Their debug info is what fits them to the running kernel's structures.
regprof_bpf(regprof_capture copy_stack -g)
regprof_bpf(regprof_capture read_registers -g)
regprof_heap_library(regprof_capture)
# Capstone 5 and libbpf both declare `bpf_insn`, so they cannot share a unit.
set_source_files_properties(calls/returns/function_exits.cpp heap/patch/x86_detour.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
