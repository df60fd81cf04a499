runtime_sources += files('roots.c', 'task.c')
