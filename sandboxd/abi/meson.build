shared_sources += files('handover.c', 'packets.c')
