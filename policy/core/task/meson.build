shared_sources += files('plain_task.c')
