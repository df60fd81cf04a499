shared_sources += files('gather.c', 'journal.c', 'json.c', 'log_line.c', 'prose.c')
