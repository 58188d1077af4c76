regprof_layer(report USES analysis base model perfdata profile query terminal)
