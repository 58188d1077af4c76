regprof_layer(symbols USES abi base binary elf model perfdata runtimes unwind
              LIBRARIES PkgConfig::libbpf PkgConfig::libdw ${IBERTY_LIBRARY})
target_include_directories(regprof_symbols SYSTEM PRIVATE ${LLVM_DEMANGLER_HEADERS})
# A unit of its own keeps LLVM's macros from the other files.
set_source_files_properties(demangle/llvm_demangler.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
regprof_bpf(regprof_symbols name_address)
