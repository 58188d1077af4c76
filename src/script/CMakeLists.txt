regprof_layer(script USES base model perfdata process stream LIBRARIES PkgConfig::libtraceevent)
