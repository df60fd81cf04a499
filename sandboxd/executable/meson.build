shared_sources += files('executable.c')
