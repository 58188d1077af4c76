regprof_layer(process)
