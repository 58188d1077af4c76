regprof_layer(process USES binary model)
