runtime_sources += files('guards.c', 'mappings.c')
