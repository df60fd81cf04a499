shared_sources += files('allowance.c', 'gather.c', 'journal.c', 'json.c', 'log_line.c', 'prose.c')
shared_sources += files('hint_files.c', 'hint_network.c', 'hint_tally.c', 'hint_text.c')
