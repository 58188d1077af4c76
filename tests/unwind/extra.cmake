target_link_libraries(unwind_tests PRIVATE regprof_runtimes PkgConfig::libdw)
