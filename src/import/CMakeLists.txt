regprof_layer(import USES base model perfdata profile LIBRARIES PkgConfig::zlib)
