regprof_layer(unwind PkgConfig::capstone)
