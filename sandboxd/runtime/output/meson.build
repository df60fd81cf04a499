runtime_sources += files('message.c', 'streams.c')
