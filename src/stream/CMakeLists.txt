regprof_layer(stream USES abi attribute base binary model perfdata process symbols)
