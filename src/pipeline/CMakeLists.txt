regprof_layer(pipeline)
