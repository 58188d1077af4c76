regprof_layer(attribute)
