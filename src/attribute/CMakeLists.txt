regprof_layer(attribute USES abi base model unwind)
