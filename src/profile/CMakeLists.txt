regprof_layer(profile)
