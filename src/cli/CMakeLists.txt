regprof_layer(cli)
