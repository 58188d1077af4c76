regprof_layer(analysis USES base binary model perfdata profile query symbols unwind)
