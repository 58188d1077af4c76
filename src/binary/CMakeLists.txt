regprof_layer(binary PkgConfig::libelf PkgConfig::liblzma PkgConfig::libzstd PkgConfig::zlib ${CMAKE_DL_LIBS})
