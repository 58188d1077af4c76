target_link_libraries(unwind_tests PRIVATE PkgConfig::libdw)
