regprof_layer(query USES abi base binary model perfdata symbols unwind)
