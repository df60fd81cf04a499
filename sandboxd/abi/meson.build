shared_sources += files('handover.c')
