hosted_sources += files('filter.c', 'message.c', 'names.c', 'open_server.c', 'query.c', 'serve.c', 'system_files.c')
