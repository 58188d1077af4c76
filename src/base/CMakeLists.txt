regprof_layer(base LIBRARIES fmt::fmt absl::btree absl::flat_hash_map absl::flat_hash_set absl::int128 absl::strings
                             absl::time Threads::Threads)
set_source_files_properties(version.cpp PROPERTIES COMPILE_DEFINITIONS REGPROF_VERSION="${PROJECT_VERSION}")
