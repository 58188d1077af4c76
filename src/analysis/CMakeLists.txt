regprof_layer(analysis USES abi base elf model perfdata profile query runtimes symbols unwind)
