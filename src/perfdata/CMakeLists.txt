regprof_layer(perfdata USES base model LIBRARIES PkgConfig::libzstd PkgConfig::zlib)
