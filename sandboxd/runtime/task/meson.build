runtime_sources += files('last_directory.c', 'remote.c', 'roots.c', 'task.c')
