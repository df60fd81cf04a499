shared_sources += files('executable.c', 'handover.c')
