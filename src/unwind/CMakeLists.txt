regprof_layer(unwind USES abi base binary model)
