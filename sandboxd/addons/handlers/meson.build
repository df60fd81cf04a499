runtime_sources += files('arguments.c', 'load.c', 'run.c', 'library.c')
