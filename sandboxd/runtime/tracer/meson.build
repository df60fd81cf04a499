runtime_sources += files('ptrace_calls.c', 'stops.c', 'tracees.c')
