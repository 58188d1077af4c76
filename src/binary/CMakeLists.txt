regprof_layer(binary PkgConfig::libelf PkgConfig::liblzma)
