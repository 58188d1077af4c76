regprof_layer(script USES base model perfdata LIBRARIES PkgConfig::libtraceevent)
