runtime_sources += files('capability_notice.c', 'evidence.c', 'kinds.c', 'flood.c', 'hints.c', 'landlock_notice.c', 'losses.c', 'report.c', 'submit.c')
