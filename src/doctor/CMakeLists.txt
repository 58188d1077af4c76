regprof_layer(doctor USES abi base capture model perfdata)
