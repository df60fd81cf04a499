runtime_sources += files('flood.c', 'journal.c', 'landlock_notice.c', 'log_line.c', 'losses.c', 'prose.c', 'report.c')
