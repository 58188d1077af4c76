regprof_layer(stream USES abi attribute base binary elf model perfdata process runtimes symbols variables)
