regprof_layer(unwind)
