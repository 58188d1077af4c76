regprof_layer(model USES abi base)
