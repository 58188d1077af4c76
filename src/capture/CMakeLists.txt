regprof_layer(capture PkgConfig::libbpf ${PFM_LIBRARY})
