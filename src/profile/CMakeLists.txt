regprof_layer(profile USES base model perfdata query stream)
