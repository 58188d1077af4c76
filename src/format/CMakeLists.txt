regprof_layer(format PkgConfig::libzstd PkgConfig::zlib)
