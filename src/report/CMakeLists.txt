regprof_layer(report USES analysis base perfdata profile query terminal)
