regprof_layer(record USES attribute base binary capture perfdata process stream)
