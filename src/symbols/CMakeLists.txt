regprof_layer(symbols PkgConfig::libdw ${IBERTY_LIBRARY})
