regprof_layer(capture PkgConfig::libbpf ${PFM_LIBRARY})
# Its debug info is what fits it to the running kernel's structures.
regprof_bpf(regprof_capture copy_stack -g)
