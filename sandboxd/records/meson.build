shared_sources += files('allowance.c', 'gather.c', 'hint_tally.c', 'journal.c', 'json.c', 'log_line.c', 'prose.c')
