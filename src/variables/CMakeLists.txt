regprof_layer(variables USES abi attribute base elf model runtimes symbols unwind)
