runtime_sources += files('ask.c', 'by_text.c', 'files.c', 'pack.c', 'sockets.c')
