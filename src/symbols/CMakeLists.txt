regprof_layer(symbols PkgConfig::libbpf PkgConfig::libdw ${IBERTY_LIBRARY})
regprof_bpf(regprof_symbols name_address)
