runtime_sources += files('regex.c', 'witness.c')
