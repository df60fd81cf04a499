runtime_sources += files('remote.c', 'roots.c', 'short_links.c', 'task.c')
