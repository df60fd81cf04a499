runtime_sources += files('sandbox.c', 'zone.c')
