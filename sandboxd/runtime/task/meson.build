runtime_sources += files('remote.c', 'roots.c', 'task.c')
