regprof_layer(symbols USES abi base binary elf model perfdata runtimes unwind
              LIBRARIES PkgConfig::libbpf PkgConfig::libdw ${IBERTY_LIBRARY})
regprof_bpf(regprof_symbols name_address)
