regprof_layer(abi)
