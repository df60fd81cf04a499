runtime_sources += files('capture.c', 'channel.c', 'trace.c')
