regprof_layer(process USES base binary model)
