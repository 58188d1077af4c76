regprof_layer(output PkgConfig::capstone PkgConfig::libtraceevent)
