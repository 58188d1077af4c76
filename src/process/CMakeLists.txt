regprof_layer(process USES abi binary model)
