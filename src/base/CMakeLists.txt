regprof_layer(base fmt::fmt absl::flat_hash_map absl::flat_hash_set Threads::Threads)
