target_link_libraries(unwind_tests PRIVATE regprof_runtimes PkgConfig::libdw)
target_sources(unwind_tests PRIVATE unwind/bpf_runtimes.c)
