regprof_layer(query USES abi base elf model perfdata runtimes symbols unwind variables)
