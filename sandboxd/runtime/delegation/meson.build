runtime_sources += files('ask.c', 'files.c', 'pack.c', 'sockets.c')
