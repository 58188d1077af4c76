regprof_layer(binary USES abi base elf model perfdata runtimes LIBRARIES PkgConfig::zlib ${CMAKE_DL_LIBS})
