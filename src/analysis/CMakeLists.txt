regprof_layer(analysis USES abi base elf model perfdata profile query runtimes symbols unwind)
# GCC 14 warns when an empty absl::InlinedVector is moved, since that copies its unused room.
target_compile_options(regprof_analysis PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
