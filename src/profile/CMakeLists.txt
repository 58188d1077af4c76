regprof_layer(profile USES base elf model perfdata query stream symbols)
