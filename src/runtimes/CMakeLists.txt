regprof_layer(runtimes USES base elf model unwind)
