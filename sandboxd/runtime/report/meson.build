runtime_sources += files('flood.c', 'journal.c', 'json.c', 'log_line.c', 'losses.c', 'output.c', 'prose.c', 'report.c')
