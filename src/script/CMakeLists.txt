regprof_layer(script USES base model perfdata terminal LIBRARIES PkgConfig::libtraceevent)
