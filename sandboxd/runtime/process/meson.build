runtime_sources += files('exec.c', 'program_filter.c', 'spawn.c')
