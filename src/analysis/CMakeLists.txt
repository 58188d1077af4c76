regprof_layer(analysis USES base elf model perfdata profile query runtimes symbols unwind)
