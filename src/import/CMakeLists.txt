regprof_layer(import USES base model perfdata profile runtimes LIBRARIES PkgConfig::zlib)
