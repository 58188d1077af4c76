regprof_layer(abi USES base)
