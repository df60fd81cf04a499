runtime_sources += files('injection.c')
