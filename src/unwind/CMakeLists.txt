regprof_layer(unwind USES abi base elf model)
