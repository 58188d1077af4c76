regprof_layer(record USES attribute base binary capture model perfdata stream symbols)
