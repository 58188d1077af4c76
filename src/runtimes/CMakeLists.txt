regprof_layer(runtimes USES base abi elf model unwind)
# A walker sees arrays of words as structs of its own.
set_source_files_properties(interpreters/host_walk.c PROPERTIES COMPILE_OPTIONS -fno-strict-aliasing)
