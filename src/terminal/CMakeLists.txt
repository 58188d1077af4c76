regprof_layer(terminal USES base query)
