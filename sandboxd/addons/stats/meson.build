runtime_sources += files('stats.c')
