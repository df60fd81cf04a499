runtime_sources += files('phases.c', 'ready.c')
