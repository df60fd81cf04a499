runtime_sources += files('calls.c', 'stops.c', 'tracees.c')
